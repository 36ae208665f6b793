use std::time::UNIX_EPOCH;

use super::*;

fn url(connection_string: &str, container: &str, blob: &str) -> Result<String, String> {
    Ok(Account::parse(connection_string)?.download(container, blob, UNIX_EPOCH)?.url)
}

#[test]
fn each_form_of_connection_string_leads_to_its_endpoint() {
    for (connection_string, expected) in [
        ("AccountName=acme;AccountKey=a2V5", "https://acme.blob.core.windows.net/box/a"),
        (
            "DefaultEndpointsProtocol=http;AccountName=acme;AccountKey=a2V5;EndpointSuffix=example.test",
            "http://acme.blob.example.test/box/a",
        ),
        (" accountname = acme ;; BLOBENDPOINT=https://example.test:8/acme/;", "https://example.test:8/acme/box/a"),
        ("UseDevelopmentStorage=True", "http://127.0.0.1:10000/devstoreaccount1/box/a"),
        ("BlobEndpoint=https://x.test/;SharedAccessSignature=?sv=1&sig=a%2Bb", "https://x.test/box/a?sv=1&sig=a%2Bb"),
        ("BlobEndpoint=https://x.test;SharedAccessSignature=sig=a+b=&sv=1", "https://x.test/box/a?sig=a%2Bb%3D&sv=1"),
    ] {
        assert_eq!(url(connection_string, "box", "a").as_deref(), Ok(expected));
    }
}

#[test]
fn a_faulty_connection_string_is_refused_with_the_reason() {
    for (connection_string, reason) in [
        ("a2V5", "not Name=Value"),
        ("AccountKey=a2V5", "neither AccountName nor BlobEndpoint"),
        ("UseDevelopmentStorage=false", "neither AccountName nor BlobEndpoint"),
        ("AccountName=acme;AccountKey=a2V5!", "not base64"),
        ("AccountName=acme AccountKey=a2V5", "only letters and digits"),
        ("BlobEndpoint=https://x.test;AccountKey=a2V5", "no AccountName"),
        ("BlobEndpoint=https://x.test/AccountKey=a2V5", "Put a semicolon"),
        ("BlobEndpoint=x.test", "does not start with https://"),
        ("BlobEndpoint=https://x.test?sig=a2V5", "goes in SharedAccessSignature"),
        ("AccountName=acme;SharedAccessSignature=sv=1", "without `sig=`"),
    ] {
        assert!(url(connection_string, "box", "a").unwrap_err().contains(reason), "{connection_string}");
    }
}

#[test]
fn names_stay_names() {
    let path = |container, blob| url("BlobEndpoint=http://x", container, blob).map(|url| url.replace("http://x", ""));
    assert_eq!(path(" Box ", "/Q1 ü/a+b%20?#.parquet").unwrap(), "/box/Q1%20%C3%BC/a%2Bb%2520%3F%23.parquet");
    assert_eq!(path("$web", "a").unwrap(), "/$web/a");
    for container in ["", "ab", "box/a", "../box", "box?comp=list"] {
        assert!(path(container, "a").unwrap_err().contains("`containerName`"), "{container}");
    }
    for blob in ["", "/", "../other/a", "a/./b", "..\\other", &"a".repeat(1_025)] {
        assert!(path("box", blob).unwrap_err().contains("`blobPath`"), "{blob}");
    }
}
