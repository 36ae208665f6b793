//! Results and prompts that are made of content blocks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::mcp::{self, Content};
use stagehost_sdk::{NoArguments, Result};

/// One red pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
/// Two samples of silence.
const WAV: &str = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";

pub fn text(_: NoArguments) -> Result<Content> {
    Ok(Content::of([mcp::text("Plain text.")]))
}

pub fn image(_: NoArguments) -> Result<Content> {
    Ok(Content::of([mcp::image("image/png", PNG)]))
}

pub fn audio(_: NoArguments) -> Result<Content> {
    Ok(Content::of([mcp::audio("audio/wav", WAV)]))
}

pub fn resource(_: NoArguments) -> Result<Content> {
    Ok(Content::of([mcp::resource("test://embedded-resource", "text/plain", "A resource's text.")]))
}

pub fn mixed(_: NoArguments) -> Result<Content> {
    let resource = mcp::resource("test://mixed-content-resource", "application/json", r#"{"value":123}"#);
    Ok(Content::of([mcp::text("Three kinds:"), mcp::image("image/png", PNG), resource])
        .with_structured(json!({ "kinds": 3 })))
}

#[derive(Deserialize, JsonSchema)]
pub struct Count {
    count: u8,
}

pub fn items(Count { count }: Count) -> Result<Vec<Value>> {
    Ok((0..count).map(|number| json!({ "number": number })).collect())
}

#[derive(Deserialize, JsonSchema)]
pub struct Verbatim {
    result: Value,
}

pub fn verbatim(Verbatim { result }: Verbatim) -> Result<Value> {
    Ok(result)
}

#[derive(Deserialize, JsonSchema)]
pub struct Region {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

pub fn region(Region { region }: Region) -> Result<String> {
    Ok(region)
}

pub fn simple_prompt(_: NoArguments) -> Result<&'static str> {
    Ok("A prompt of plain text.")
}

#[derive(Deserialize, JsonSchema)]
pub struct Two {
    /// The first.
    arg1: String,
    /// The second.
    arg2: String,
}

pub fn prompt_with_arguments(Two { arg1, arg2 }: Two) -> Result<String> {
    Ok(format!("The arguments are {arg1} and {arg2}."))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// What to call the resource.
    resource_uri: String,
}

pub fn prompt_with_resource(Place { resource_uri }: Place) -> Result<Content> {
    Ok(Content::prompt([mcp::resource(&resource_uri, "text/plain", "A resource's text."), mcp::text("Read it.")]))
}

pub fn prompt_with_image(_: NoArguments) -> Result<Content> {
    Ok(Content::prompt([mcp::image("image/png", PNG), mcp::text("Describe it.")]))
}
