//! Asks a language model, at any OpenAI-style endpoint, to judge a rule or to work out facts.

mod chat;
mod instruct;
mod judge;

stagehost_sdk::export! {
    job {
        read "model-judge" => judge::judge, "Asks a language model whether a statement holds for some facts.";
        read "model-instruct" => instruct::instruct,
            "Asks a language model to follow an instruction, and returns a value for each named output.";
    }
}
