//! The certificates with which the proxy reads a command's TLS. Only commands trust them, and the authority's key
//! never leaves this process's memory.

use std::error::Error;
use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use tokio_rustls::TlsAcceptor;

static AUTHORITY: LazyLock<Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error>> = LazyLock::new(|| {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Guildhall sandbox");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(params, KeyPair::generate()?)
});

static BUNDLE: LazyLock<String> = LazyLock::new(|| {
    let hosts = openssl_probe::probe().cert_file.and_then(|file| std::fs::read_to_string(file).ok());
    format!("{}\n{}", AUTHORITY.as_ref().map(CertifiedIssuer::pem).unwrap_or_default(), hosts.unwrap_or_default())
});

/// The authorities that a command trusts, as PEM: ours, and the host's.
pub fn bundle() -> &'static str {
    &BUNDLE
}

pub fn posing_as(host: &str) -> Result<TlsAcceptor, Box<dyn Error + Send + Sync>> {
    let mut params = CertificateParams::new([host.trim_matches(['[', ']']).to_owned()])?;
    params.use_authority_key_identifier_extension = true;
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let (key, authority) = (KeyPair::generate()?, AUTHORITY.as_ref().map_err(ToString::to_string)?);
    let chain = vec![params.signed_by(&key, authority)?.der().clone()];
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let server = ServerConfig::builder_with_provider(CryptoProvider::get_default().ok_or("TLS is not set up")?.clone());
    Ok(Arc::new(server.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key)?)
        .into())
}
