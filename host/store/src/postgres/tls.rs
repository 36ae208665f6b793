//! libpq's `sslmode`, on rustls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) struct Tls {
    /// The ways to connect, of which the first that works is taken.
    pub tries: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

#[derive(Debug)]
struct Verifier {
    /// Without any, every certificate is accepted.
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_the_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    pub(super) fn new(parameters: &BTreeMap<&str, String>, home: Option<String>) -> Result<Self, String> {
        let given = |name: &str| parameters.get(name).map(String::as_str).filter(|value| !value.is_empty());
        let usual =
            |file: &str| Some(Path::new(home.as_ref()?).join(".postgresql").join(file)).filter(|it| it.exists());
        let file = |name: &str, usual_name: &str| given(name).map(PathBuf::from).or_else(|| usual(usual_name));
        let trusts_the_system = given("sslrootcert") == Some("system");
        let mode = given("sslmode").unwrap_or(if trusts_the_system { "verify-full" } else { "prefer" }).to_lowercase();
        let tries: &[SslMode] = match mode.as_str() {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => return Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()),
        };
        let trusted = match file("sslrootcert", "root.crt") {
            _ if mode == "disable" => Vec::new(),
            _ if trusts_the_system && mode != "verify-full" => {
                return Err("sslrootcert=system needs sslmode=verify-full, since anyone can get a certificate".into());
            }
            _ if trusts_the_system => rustls_native_certs::load_native_certs().certs,
            Some(path) => certificates("sslrootcert", &path)?,
            None => Vec::new(),
        };
        if trusted.is_empty() && mode.starts_with("verify") {
            return Err(format!(
                "sslmode={mode} has no certificate to trust. Add sslrootcert=FILE, or sslrootcert=system"
            ));
        }
        #[allow(deprecated, reason = "the other provider adds minutes of C to every cold build")]
        let (provider, mut roots) = (Arc::new(ring::default_provider()), RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Arc::new(Verifier { trusted, roots, checks_the_name: mode == "verify-full", algorithms });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder =
            builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match file("sslcert", "postgresql.crt").filter(|_| mode != "disable") {
            None => builder.with_no_client_auth(),
            Some(path) => {
                let key = file("sslkey", "postgresql.key").and_then(|path| PrivateKeyDer::from_pem_file(path).ok());
                let key = key.ok_or("sslkey must name a PEM file with a private key that has no password")?;
                let paired = builder.with_client_auth_cert(certificates("sslcert", &path)?, key);
                paired.map_err(|error| format!("sslcert and sslkey do not fit: {error}"))?
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(Self { tries, connector: MakeRustlsConnect::new(config) })
    }
}

fn certificates(parameter: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(format!("the file of {parameter} holds no PEM certificate")),
        read => read.map_err(|error| format!("the file of {parameter} cannot be read: {error}")),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        // A self-signed certificate usually says that it is a CA's, and rustls would refuse a server that.
        if !self.trusted.is_empty() && !self.trusted.iter().any(|trusted| trusted.as_ref() == presented.as_ref()) {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_the_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
