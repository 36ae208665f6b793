//! What `http-request` and `http-get` send.

use serde_json::{Value, json};

use super::{Api, no_content};
use crate::support::{Answer, Mock, Project, Received};

#[test]
fn no_host_is_reached_until_it_is_granted() {
    let mock = Mock::start(no_content);
    let reply = Project::new().call("http-get", json!({ "url": mock.url("/") }));
    reply.refused(&["connectors/http-request.toml", &mock.url("")]);
    assert!(mock.received().is_empty());
}

#[test]
fn values_stay_values_in_the_path_and_the_query() {
    let api = Api::start(no_content);
    let arguments = json!({
        "url": "/shops/{shop}/orders/{id}.json?own={a}#part",
        "pathParams": { "shop": "../ü ?#%2e{id}", "id": 7 },
        "query": { "q&": "a&b=c +#", "tag": ["x", 1.5, true], "none": null, "blank": "" },
    });
    api.call("http-get", arguments).ok();
    let query = "own={a}&q%26=a%26b%3Dc%20%2B%23&tag=x&tag=1.5&tag=true&blank=";
    assert_eq!(api.last().path, format!("/shops/..%2F%C3%BC%20%3F%23%252e%7Bid%7D/orders/7.json?{query}"));
}

#[test]
fn each_kind_of_body_goes_with_its_type() {
    let api = Api::start(no_content);
    let json = "application/json";
    for (mut arguments, content_type, body) in [
        (json!({ "json": { "note": "a \"b\"", "n": [1] } }), json, r#"{"note":"a \"b\"","n":[1]}"#),
        (json!({ "json": r#"{"n": 1.10}"#, "text": "" }), json, r#"{"n": 1.10}"#),
        (json!({ "json": "007" }), json, r#""007""#),
        (
            json!({ "form": { "a b": "c&d=é", "n": [1, 2] } }),
            "application/x-www-form-urlencoded",
            "a%20b=c%26d%3D%C3%A9&n=1&n=2",
        ),
        (json!({ "text": "Grüße\n" }), "text/plain; charset=utf-8", "Grüße\n"),
        (json!({ "text": "<a/>", "headers": { "Content-Type": "text/xml" } }), "text/xml", "<a/>"),
    ] {
        arguments["method"] = "post".into();
        api.call("http-request", arguments).ok();
        let sent = api.last();
        assert_eq!((sent.header("content-type"), sent.body.as_str()), (Some(content_type), body));
        assert_eq!(sent.headers.iter().filter(|(name, _)| name == "content-type").count(), 1);
    }
}

#[test]
fn every_method_is_sent_with_its_headers() {
    let api = Api::start(no_content);
    for method in ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"] {
        for text in if matches!(method, "GET" | "HEAD") { &[""][..] } else { &["", "why"] } {
            let headers = json!({ "X-Count": 3, "X-Name": " Zoe " });
            api.call("http-request", json!({ "method": method, "text": text, "headers": headers })).ok();
            let sent = api.last();
            assert_eq!((sent.method.as_str(), sent.body.as_str()), (method, *text));
            assert_eq!((sent.header("x-count"), sent.header("x-name")), (Some("3"), Some("Zoe")));
        }
    }
}

#[test]
fn a_faulty_call_is_refused_by_name_and_sends_nothing() {
    let api = Api::start(no_content);
    for (mut arguments, blame) in [
        (json!({ "url": "/a/{id}" }), "`pathParams.id` needs a value"),
        (json!({ "url": "/a/{id}", "pathParams": { "id": "" } }), "`pathParams.id` needs a value"),
        (json!({ "url": "/a/{id}/b", "pathParams": { "id": ".." } }), "`pathParams.id` cannot be"),
        (json!({ "url": "/a?b={id}", "pathParams": { "id": 1 } }), "use `query`"),
        (json!({ "url": "/a\r\nb" }), "`url`"),
        (json!({ "query": { "a": { "b": 1 } } }), "`query.a`"),
        (json!({ "headers": { "X-Note": "a\r\nX-Admin: 1" } }), "`headers.x-note` has a line break"),
        (json!({ "headers": { "X-Admin: 1\r\nX": "a" } }), "not a header's name"),
        (json!({ "headers": { "X-Name": "Zoë" } }), "`headers.x-name` must be ASCII"),
        (json!({ "json": {}, "text": "a" }), "only one of"),
        (json!({ "body": "a" }), "unknown field `body`"),
        (json!({ "method": "GET", "json": {} }), "A GET has no body"),
        (json!({ "method": "PSOT" }), "`method` must be one of"),
    ] {
        arguments["method"] = arguments.get("method").cloned().unwrap_or("POST".into());
        api.call("http-request", arguments).refused(&[blame]);
    }
    api.call("http-request", json!({})).refused(&["method", "required"]);
    api.client.call("http-get", json!({ "url": "orders/1" })).refused(&["`url`", "https://"]);
    assert!(api.mock.received().is_empty());
}

#[test]
fn http_get_cannot_be_made_to_write() {
    let api = Api::start(no_content);
    for arguments in [
        json!({ "method": "DELETE" }),
        json!({ "json": { "a": 1 } }),
        json!({ "headers": { "X-HTTP-Method-Override": "DELETE" } }),
    ] {
        api.call("http-get", arguments).refused(&["`http-request`"]);
    }
    assert!(api.mock.received().is_empty());
    let tools = api.client.tools();
    let schema = &tools.iter().find(|tool| tool["name"] == "http-get").unwrap()["inputSchema"];
    assert_eq!((&schema["required"], &schema["properties"]["json"]), (&json!(["url"]), &Value::Null));
}

#[test]
fn a_lost_answer_leaves_only_a_write_in_doubt() {
    let api = Api::start(|_| Answer::HangUp);
    assert_eq!(api.call("http-get", json!({})).refused(&["no answer"])["inDoubt"], Value::Null);
    let before = api.mock.received().len();
    assert!(api.call("http-request", json!({ "method": "POST" })).refused(&["in doubt"])["inDoubt"].is_number());
    assert_eq!(api.mock.received().len(), before + 1);
}

#[test]
fn a_slice_reaches_an_api_with_no_code() {
    const LOOK_UP: &str = r#"
given: asked
jobs:
  - tool: http-get
    with:
      url: ORIGIN/orders/{id}
      pathParams: { id: "${order}" }
      auth: { bearer: SHOP_TOKEN }
      acceptStatus: [404]
    as: lookup
    retries: 1
scenarios:
  - when: lookup.status == 200
    then: found
  - then: unknown"#;
    const REFUND: &str = r#"
given: found
jobs:
  - tool: http-request
    with:
      method: POST
      url: ORIGIN/refunds
      json: { order: "${order}", amount: "${lookup.body.total}" }
    as: refund
then: refunded"#;
    let answer = |request: &Received| match (request.number, request.path.as_str()) {
        (0, _) => Answer::text(500, "busy"),
        (_, "/orders/A%2F1") => Answer::json(200, json!({ "total": 12.5 })),
        (_, "/refunds") => Answer::json(201, json!({ "id": "R1" })),
        _ => Answer::text(404, "none"),
    };
    let api = Api::with(answer, |project, mock| {
        let grants = format!("{}[secrets]\nSHOP_TOKEN = {{ hosts = [\"{}\"] }}", mock.grant(), mock.url(""));
        project.write("connectors/http-request.toml", grants).write(".env", "SHOP_TOKEN=tok-4711");
        project.write("stagehost.toml", "[gate]\ntools = [\"http-*\"]");
        project.slice("refund/ask", "role: any\nfacts: { order: text }\nthen: asked");
        project.slice("refund/look-up", &LOOK_UP.replace("ORIGIN", &mock.url("")));
        project.slice("refund/pay", &REFUND.replace("ORIGIN", &mock.url("")));
    });

    assert!(api.call("http-request", json!({ "method": "POST", "url": "/refunds" })).is_error);
    api.client.complete("known", "ask", json!({ "order": "A/1" })).ok();
    let run = api.client.settled("known");
    assert_eq!((&run["status"], &run["facts"]["refund"]["body"]), (&json!("completed"), &json!({ "id": "R1" })));
    assert_eq!(api.mock.received()[1].header("authorization"), Some("Bearer tok-4711"));
    assert_eq!(api.last().body, r#"{"order":"A/1","amount":12.5}"#);

    api.client.complete("other", "ask", json!({ "order": "B" })).ok();
    assert_eq!(api.client.settled("other")["facts"]["lookup"]["status"], 404);
    assert_eq!(api.last().path, "/orders/B");
}
