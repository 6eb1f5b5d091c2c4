//! Where records are kept, room for them, and a Redis that has lost some.

mod forgetting;
mod mending;
mod moving;
mod room;

use std::path::{Path, PathBuf};

use guildhall_tests::{ModelRequest, Reply, Site, Stack, StackBuilder, Value, json, key};
use redis::AsyncCommands;

const OPERATORS_SESSION: &str = "agent:ada:api:default:direct:operator";

/// 20 KB that hardly compress, after a word to know them by.
fn page(word: &str) -> String {
    let mut state = word.bytes().map(u64::from).sum::<u64>();
    let mut line = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        format!("{state:016x} {:016x}\n", state.rotate_left(23).wrapping_mul(state))
    };
    format!("{word}\n{}", (0..600).map(|_| line()).collect::<String>())
}

fn with_page(config: Value) -> StackBuilder {
    let builder = Stack::with(config).file("workspaces/ada/public/page.txt", page("PAGEWORD"));
    builder.model.respond(read_when_asked);
    builder
}

fn read_when_asked(request: &ModelRequest) -> Reply {
    let is_asked = request.texts().last().is_some_and(|text| text.ends_with("work"));
    if is_asked { Reply::call("read", json!({ "path": "public/page.txt" })) } else { Reply::text("ok") }
}

async fn keys(stack: &Stack, pattern: &str) -> Vec<String> {
    stack.redis.connection().await.keys(key(pattern)).await.unwrap()
}

async fn export(site: &Site, session: &str) -> Vec<Value> {
    site.cli(&["sessions", "export", session, "--json"]).await.ok().json_lines()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
