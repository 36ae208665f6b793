//! The fixtures that the MCP conformance suite asks a server for, written as any connector would be.

mod asking;
mod blocks;

use stagehost_sdk::http::Request;
use stagehost_sdk::mcp::{self, Content};
use stagehost_sdk::{Error, NoArguments, Result, variables};

stagehost_sdk::export! {
    connector {
        read "test_simple_text" as content => blocks::text, "Answers with text.";
        read "test_reconnection" as content => blocks::text, "Answers with text.";
        read "test_logging_tool" as content => log, "Writes to the operator's log.";
        read "test_image_content" as content => blocks::image, "Answers with an image.";
        read "test_audio_content" as content => blocks::audio, "Answers with a sound.";
        read "test_embedded_resource" as content => blocks::resource, "Answers with a resource.";
        read "test_multiple_content_types" as content => blocks::mixed, "Answers with three kinds of block.";
        read "test_error_handling" => fail, "Fails.";
        read "test_tool_with_progress" => progress, "Reports its progress.";
        write "test_trigger_tool_change" => change_the_project, "Has the project's files changed.";
        write "test_trigger_prompt_change" => change_the_project, "Has the project's files changed.";

        read "test_simple_prompt" as prompt => blocks::simple_prompt, "A prompt of text.";
        read "test_prompt_with_arguments" as prompt => blocks::prompt_with_arguments, "A prompt that quotes its arguments.";
        read "test_prompt_with_embedded_resource" as prompt => blocks::prompt_with_resource, "A prompt with a resource.";
        read "test_prompt_with_image" as prompt => blocks::prompt_with_image, "A prompt with an image.";

        read "test_sampling" as content => asking::sample, "Asks the client's model.";
        read "test_missing_capability" as content => asking::capital, "Asks the client's model.";
        read "test_elicitation" as content => asking::account, "Asks the user for an account.";
        read "test_streaming_elicitation" as content => asking::greet, "Asks the user for a name.";
        read "test_elicitation_sep1034_defaults" as content => asking::with_defaults, "Asks with defaults.";
        read "test_elicitation_sep1330_enums" as content => asking::with_choices, "Asks with each kind of choice.";
        read "test_input_required_result_elicitation" as content => asking::greet, "Asks the user for a name.";
        read "test_input_required_result_sampling" as content => asking::capital, "Asks the client's model.";
        read "test_input_required_result_list_roots" as content => asking::roots, "Asks for the client's roots.";
        read "test_input_required_result_request_state" as content => asking::confirm, "Asks, and keeps a state.";
        read "test_input_required_result_tampered_state" as content => asking::confirm, "Asks, and keeps a state.";
        read "test_input_required_result_multiple_inputs" as content => asking::everything, "Asks three things at once.";
        read "test_input_required_result_capabilities" as content => asking::everything, "Asks three things at once.";
        read "test_input_required_result_multi_round" as content => asking::twice, "Asks in two rounds.";
        read "test_input_required_result_prompt" as prompt => asking::prompt, "A prompt that asks first.";

        read "test_mirrored_argument" => blocks::region, "Wants an argument repeated in a header.";
        read "test_items" as items => blocks::items, "Answers with a list.";
        read "test_verbatim" as content => blocks::verbatim, "Answers with its argument, whatever that is.";
    }
}

fn log(_: NoArguments) -> Result<Content> {
    stagehost_sdk::log::info("The logging fixture ran.");
    Ok(Content::of([mcp::text("Logged.")]))
}

fn fail(_: NoArguments) -> Result<()> {
    Err(Error::new("This fixture always fails."))
}

fn progress(_: NoArguments) -> Result<&'static str> {
    for done in [0.0, 50.0, 100.0] {
        mcp::progress(done, Some(100.0), "Counting");
    }
    Ok("Done.")
}

/// No tool may write skills, so it asks the test to.
fn change_the_project(_: NoArguments) -> Result<()> {
    Request::new("POST", variables::get("PROJECT_EDITOR")?).send().map(drop)
}
