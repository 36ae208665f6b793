//! Decides a rule that is written in plain language.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use stagehost_sdk::{Error, Result};

use crate::chat;

const RULES: &str = "Decide whether the statement holds for the facts. Reason briefly if you need to, then end your \
                     answer with one word: true or false.";

#[derive(Deserialize, JsonSchema)]
pub struct Question {
    /// What to decide, in plain language.
    statement: String,
    /// The facts to decide it by.
    #[schemars(with = "Option<Map<String, Value>>")]
    facts: Option<Box<RawValue>>,
}

#[derive(Serialize)]
pub struct Judgement {
    verdict: bool,
}

pub fn judge(Question { statement, facts }: Question) -> Result<Judgement> {
    if statement.trim().is_empty() {
        return Err(Error::new("The argument `statement` is blank. Say what the model should decide."));
    }
    let answer = chat::ask(RULES, &format!("Statement:\n{statement}"), facts.as_deref())?;
    let verdict = read_verdict(&answer).ok_or_else(|| chat::unusable("says neither true nor false", &answer))?;
    Ok(Judgement { verdict })
}

fn read_verdict(answer: &str) -> Option<bool> {
    let mut words = answer.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
    // Underscores around a word are Markdown. Inside one, as in `is_true`, they make it another word.
    words.find_map(|word| word.trim_matches('_').to_ascii_lowercase().parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_whole_word_decides() {
        let cases = [
            ("true", Some(true)),
            ("It looks true at first.\n**FALSE**.", Some(false)),
            (r#"{"verdict": true}"#, Some(true)),
            ("_True_, though falsely put in is_false", Some(true)),
            ("untrue", None),
            ("", None),
        ];
        for (answer, verdict) in cases {
            assert_eq!(read_verdict(answer), verdict, "{answer}");
        }
    }
}
