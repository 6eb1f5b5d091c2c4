//! Sessions, which any gateway can continue. Redis holds the person's token sealed, and only their cookie opens it.

use guildhall_rpc::{store_status, token_digest};
use guildhall_store::Store;
use guildhall_store::redis::Cmd;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use tonic::Status;

pub const COOKIE: &str = "guildhall_session";
pub const LIFETIME_SECONDS: u64 = 7 * 24 * 60 * 60;

/// Returns the cookie's value.
pub async fn begin(store: &Store, token: &str) -> Result<String, Status> {
    let cookie = hex::encode(rand::random::<[u8; 32]>());
    let sealed = seal(&cookie, token).ok_or_else(|| Status::internal("the session could not be sealed"))?;
    store.query::<()>(&Cmd::set_ex(name(&cookie), sealed, LIFETIME_SECONDS)).await.map_err(store_status)?;
    Ok(cookie)
}

/// The token that a session began with.
pub async fn token(store: &Store, cookie: &str) -> Result<Option<String>, Status> {
    let sealed: Option<Vec<u8>> = store.query(&Cmd::get(name(cookie))).await.map_err(store_status)?;
    Ok(sealed.and_then(|sealed| open(cookie, sealed)))
}

pub async fn end(store: &Store, cookie: &str) -> Result<(), Status> {
    store.query(&Cmd::del(name(cookie))).await.map_err(store_status)
}

fn name(cookie: &str) -> String {
    format!("console:session:{}", token_digest(cookie))
}

/// Each key seals one message, so the nonce can be fixed.
fn cipher(cookie: &str) -> Option<(LessSafeKey, Nonce)> {
    let key = UnboundKey::new(&CHACHA20_POLY1305, &hex::decode(cookie).ok()?).ok()?;
    Some((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; NONCE_LEN])))
}

fn seal(cookie: &str, token: &str) -> Option<Vec<u8>> {
    let ((key, nonce), mut bytes) = (cipher(cookie)?, token.as_bytes().to_vec());
    key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes).ok()?;
    Some(bytes)
}

fn open(cookie: &str, mut sealed: Vec<u8>) -> Option<String> {
    let (key, nonce) = cipher(cookie)?;
    String::from_utf8(key.open_in_place(nonce, Aad::empty(), &mut sealed).ok()?.to_vec()).ok()
}
