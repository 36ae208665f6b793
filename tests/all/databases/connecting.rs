//! URLs, TLS and versions.

use super::server::{PASSWORD, Server};
use super::{fails, run};
use crate::support::Project;

#[track_caller]
fn refused(url: &str, parts: &[&str]) {
    let said = fails(&Project::new().on_postgres(url), "log", 2, parts);
    assert!(!said.contains(PASSWORD), "{said}");
}

#[test]
fn a_bad_url_is_refused_and_its_password_is_never_shown() {
    let url = |rest: &str| format!("postgres://ann:{PASSWORD}@127.0.0.1{rest}");
    refused(&format!("mysql://ann:{PASSWORD}@127.0.0.1/main"), &["postgres://USER"]);
    refused(&format!("postgres://ann:{PASSWORD}/main"), &["malformed"]);
    refused(&url(&format!("/main?{PASSWORD}=1")), &["malformed"]);
    refused(&url("/main?sslmode=always"), &["sslmode must be"]);
    refused(&url("/main?sslmode=verify-full"), &["sslrootcert=FILE"]);
    refused(&url("/main?sslrootcert=missing.pem"), &["sslrootcert cannot be read"]);
    assert!(!run(&Project::new().on_postgres(&url("/main")), "log --help").stdout.contains(PASSWORD));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_cannot_be_used_says_why() {
    let server = Server::start();
    refused(&server.url("").replace(PASSWORD, &format!("{PASSWORD}x")), &["password authentication failed"]);
    refused(&server.url("").replace("/postgres?", "/other?"), &["\"other\" does not exist"]);
    refused(&server.url("sslmode=require"), &["does not support TLS"]);
    server.sql("CREATE TABLE public.orders (id int)");
    refused(&server.url("schema=public"), &["not Stagehost's", "schema=NAME"]);

    let project = Project::new().on_sqlite();
    run(&project, &format!("env create one --database {}", server.url("")));
    assert!(!project.path(".stagehost/environments").exists());
    server.sql("UPDATE stagehost.stagehost_format SET version = 99");
    refused(&server.url(""), &["version 99", "Upgrade"]);
    server.stop("fast");
    refused(&server.url(""), &["unavailable", "Try again"]);
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn each_sslmode_checks_what_libpq_checks() {
    let server = Server::new();
    let certify = |name: &str, rest: &str| {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        server.run("openssl", &format!("req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt{rest}"));
    };
    let signed = " -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
    certify("ca", "");
    certify("stranger", "");
    certify("server", &format!("{signed} -addext subjectAltName=DNS:db.test"));
    certify("stagehost", signed);
    let rules = "hostssl postgres all 127.0.0.1/32 scram-sha-256\nhostssl template1 all 127.0.0.1/32 cert\n";
    server.write("data/pg_hba.conf", rules);
    server
        .resume("ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\nssl_ca_file = '../ca.crt'");

    let works = |url: &str| drop(run(&Project::new().on_postgres(url), "tenant list"));
    let trusting =
        |mode: &str, name: &str| server.url(&format!("sslmode={mode}&sslrootcert={}.crt", server.path(name)));
    let by_name = |url: String| url.replace("127.0.0.1", "db.test") + "&hostaddr=127.0.0.1";
    for parameters in ["", "sslmode=allow", "sslmode=prefer", "sslmode=require&channel_binding=require"] {
        works(&server.url(parameters));
    }
    refused(&server.url("sslmode=disable"), &["no encryption"]);
    works(&trusting("verify-ca", "ca"));
    works(&by_name(trusting("verify-full", "ca")));
    works(&by_name(trusting("verify-full", "server")));
    refused(&trusting("verify-full", "ca"), &["not valid for name"]);
    refused(&trusting("verify-ca", "stranger"), &["UnknownIssuer"]);
    refused(&trusting("require", "stranger"), &["UnknownIssuer"]);

    let by_certificate = server.url("sslmode=require").replace("/postgres?", "/template1?");
    refused(&by_certificate, &["client certificate"]);
    works(&format!("{by_certificate}&sslcert={0}.crt&sslkey={0}.key", server.path("stagehost")));
}
