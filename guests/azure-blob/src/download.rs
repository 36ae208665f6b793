//! Fetches a blob, and explains Azure's refusals.

use std::time::SystemTime;

use azure_account::Account;
use stagehost_sdk::http::{Request, Response};
use stagehost_sdk::{Error, Result};

const VARIABLE: &str = "AZURE_STORAGE_CONNECTION_STRING";

pub fn blob(container: &str, blob: &str) -> Result<Vec<u8>> {
    let unusable =
        |why| Error::new(format!("{VARIABLE} {why}. Copy the storage account's connection string into .env."));
    let connection_string = std::env::var(VARIABLE).map_err(|_| unusable("is not set"))?;
    let account = Account::parse(&connection_string).map_err(unusable)?;
    let download = account.download(container, blob, SystemTime::now()).map_err(Error::new)?;
    let request = Request::get(download.url);
    let response = download.headers.into_iter().fold(request, |it, (name, value)| it.header(name, value)).send()?;
    if response.status == 200 { Ok(response.body) } else { Err(refusal(&response, container, blob)) }
}

/// Leaves out the body, in which Azure repeats signatures.
fn refusal(response: &Response, container: &str, blob: &str) -> Error {
    let code = response.header("x-ms-error-code");
    let advice = match (response.status, code) {
        _ if response.is_transient() => "Try again later".into(),
        (_, Some("ContainerNotFound")) => "Check `containerName`".into(),
        (_, Some("BlobNotFound")) => "Check `blobPath`, in which letter case matters".into(),
        (_, Some("BlobArchived")) => "Move the blob out of the archive tier".into(),
        (401 | 403, _) => format!("Check that the key or SAS in {VARIABLE} is current and may read the blob"),
        _ => format!("Check `containerName`, `blobPath` and {VARIABLE}"),
    };
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    let message =
        format!("Azure answered the request for {container}/{blob} with {}{code}. {advice}.", response.status);
    if response.is_transient() { Error::retryable(message) } else { Error::new(message) }
}
