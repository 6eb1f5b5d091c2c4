//! Very many calls that reach a service at one instant.

use std::time::Duration;

use futures::future::join_all;
use guildhall_tests::{Stack, json};
use rustix::process::Signal;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

#[tokio::test]
async fn thousands_of_short_calls_that_arrive_together_are_all_answered() {
    let stack = Stack::with(json!({})).split().start().await;
    let health = HealthClient::new(stack.channel("router"));
    let check = || {
        let mut health = health.clone();
        tokio::spawn(async move { health.check(HealthCheckRequest::default()).await })
    };
    check().await.unwrap().unwrap();

    // They gather in the socket, so that the router reads them in one go.
    stack.process("router").signal(Signal::STOP);
    let calls: Vec<_> = (0..9_000).map(|_| check()).collect();
    tokio::time::sleep(Duration::from_secs(3)).await;
    stack.process("router").signal(Signal::CONT);
    let failures: Vec<_> = join_all(calls).await.into_iter().filter_map(|call| call.unwrap().err()).collect();
    assert!(failures.is_empty(), "{} failed, the first with {:?}", failures.len(), failures[0]);
}
