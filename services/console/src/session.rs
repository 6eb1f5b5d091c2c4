//! Sessions, which any gateway can continue. Redis holds the person's token encrypted, and their cookie is the key.

use std::time::Duration;

use guildhall_rpc::{store_status, token_digest};
use guildhall_store::Store;
use guildhall_store::console::sessions::{self, CookieDigest};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use tonic::Status;

pub const COOKIE: &str = "guildhall_session";
pub const LIFETIME: Duration = Duration::from_hours(7 * 24);

/// Returns the cookie's value.
pub async fn begin(store: &Store, token: &str) -> Result<String, Status> {
    let cookie = hex::encode(rand::random::<[u8; 32]>());
    let encrypted = encrypt(&cookie, token).ok_or_else(|| Status::internal("the token could not be encrypted"))?;
    sessions::save(store, &digest(&cookie), &encrypted, LIFETIME).await.map_err(store_status)?;
    Ok(cookie)
}

/// The token that a session began with.
pub async fn token(store: &Store, cookie: &str) -> Result<Option<String>, Status> {
    let encrypted = sessions::load(store, &digest(cookie)).await.map_err(store_status)?;
    Ok(encrypted.and_then(|encrypted| decrypt(cookie, encrypted)))
}

pub async fn end(store: &Store, cookie: &str) -> Result<(), Status> {
    sessions::delete(store, &digest(cookie)).await.map_err(store_status)
}

fn digest(cookie: &str) -> CookieDigest {
    CookieDigest(token_digest(cookie))
}

/// Each key encrypts one message, so the nonce can be fixed.
fn cipher(cookie: &str) -> Option<(LessSafeKey, Nonce)> {
    let key = UnboundKey::new(&CHACHA20_POLY1305, &hex::decode(cookie).ok()?).ok()?;
    Some((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; NONCE_LEN])))
}

fn encrypt(cookie: &str, token: &str) -> Option<Vec<u8>> {
    let ((key, nonce), mut bytes) = (cipher(cookie)?, token.as_bytes().to_vec());
    key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes).ok()?;
    Some(bytes)
}

fn decrypt(cookie: &str, mut encrypted: Vec<u8>) -> Option<String> {
    let (key, nonce) = cipher(cookie)?;
    String::from_utf8(key.open_in_place(nonce, Aad::empty(), &mut encrypted).ok()?.to_vec()).ok()
}
