//! Platforms that are added from outside: the API, with a small bridge, and the Matrix example, with a real server.

mod chat;
mod delivery;
mod limits;
mod matrix;
mod synapse;

use guildhall_tests::bridge::user;
use guildhall_tests::{Stack, Value, eventually, json};

const ROOM: &str = "!team:example.org";

/// A config in which Jay owns the team, and a bridge serves `matrix` with these keys.
fn bridged(mut keys: Value) -> Value {
    keys["bridge"] = true.into();
    json!({ "owners": [format!("matrix:{}", user("jay"))], "channels": { "matrix": keys } })
}

/// Waits until `channels status` finds every account connected, or until it does not.
async fn until_connected(stack: &Stack, is_connected: bool) -> String {
    eventually("the accounts' state to change", async || {
        let status = stack.cli(&["channels", "status"]).await;
        ((status.code == 0) == is_connected).then_some(status.stdout)
    })
    .await
}
