//! Callers who open a connection and never finish a request.

use futures::future::join_all;
use guildhall_tests::{PATIENCE, Stack, TOKEN, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// All that the server says before it ends the connection.
async fn until_dropped(address: &str, start: &str) -> String {
    let (mut socket, mut answer) = (TcpStream::connect(address).await.unwrap(), Vec::new());
    socket.write_all(start.as_bytes()).await.ok();
    let ended = tokio::time::timeout(PATIENCE, socket.read_to_end(&mut answer)).await;
    assert!(ended.is_ok(), "{address} still holds a caller who sent {start:.40}");
    String::from_utf8_lossy(&answer).into_owned()
}

#[tokio::test]
async fn every_listener_drops_a_caller_who_never_ends_a_request_and_serves_others_meanwhile() {
    let stack = Stack::with(json!({})).start().await;
    let addresses = [stack.url("").trim_start_matches("http://").to_owned(), stack.address("router")];
    let huge = format!("GET /healthz HTTP/1.1\r\nX: {}", "a".repeat(300_000));
    let starts = ["", "PRI * HT", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "GET /healthz HTTP/1.1\r\nX: a", &huge];
    let held = join_all(addresses.iter().flat_map(|address| starts.map(|start| until_dropped(address, start))));
    let no_body = format!(
        "POST /v1/chat/completions HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n\r\n{{"
    );
    let (_, refusal, answer) =
        tokio::join!(held, until_dropped(&addresses[0], &no_body), stack.say_as("jay", "ada", "hi"));
    assert!(refusal.starts_with("HTTP/1.1 4"), "{refusal}");
    assert_eq!(answer.text, "ok");
}
