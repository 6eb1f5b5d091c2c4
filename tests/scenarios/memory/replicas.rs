//! Several memory services on one team.

use std::path::Path;

use guildhall_proto::memory::memory_service_client::MemoryServiceClient;
use guildhall_proto::memory::{Layer, SearchRequest};
use guildhall_tests::{Channel, Stack, eventually, json};

use super::{keep_every_note, memory, prompt, scope, write_note};

const KIM: &str = "person:api:kim";

async fn hits(replica: &mut MemoryServiceClient<Channel>, query: &str) -> usize {
    let request = SearchRequest { scope: scope(KIM), query: query.to_owned(), max_results: 50, ..Default::default() };
    replica.search(request).await.unwrap().into_inner().hits.len()
}

fn indexes_of_kim(folder: &Path) -> usize {
    let inside = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    inside.map(|path| if path.to_string_lossy().ends_with("person.api.kim") { 1 } else { indexes_of_kim(&path) }).sum()
}

#[tokio::test]
async fn every_replica_finds_what_any_has_written_and_a_forget_reaches_them_all() {
    let stack = Stack::with(json!({ "memory": { "consolidateAfterMinutes": 0.05 } })).start().await;
    stack.model.respond_to_upkeep(keep_every_note);
    let (_, second) = stack.replica_with_channel("memory", None).await;
    let (third_process, third) = stack.replica_with_channel("memory", None).await;
    // This one sees the same workspaces, and keeps its indexes where no other can reach them.
    std::fs::create_dir_all(stack.path("apart")).unwrap();
    std::fs::create_dir_all(stack.path("workspaces")).unwrap();
    for name in ["workspaces", "guildhall.json5", ".env"] {
        std::os::unix::fs::symlink(stack.path(name), stack.path("apart").join(name)).unwrap();
    }
    let (_, apart) = stack.replica_with_channel("memory", Some(&stack.path("apart"))).await;
    let mut replicas = [
        memory(&stack),
        MemoryServiceClient::new(second),
        MemoryServiceClient::new(third),
        MemoryServiceClient::new(apart),
    ];

    stack.say_as("kim", "ada", "I have asthma").await;
    for count in 1..=3 {
        write_note(&stack, KIM, Layer::LongTerm, &format!("inhaler number {count}")).await;
        let found = futures::future::join_all(replicas.iter_mut().map(|replica| hits(replica, "inhaler asthma"))).await;
        assert_eq!(found, [count + 1; 4]);
    }
    write_note(&stack, KIM, Layer::Daily, "Sees Dr. Oh").await;
    eventually("the consolidation", async || prompt(&stack, KIM, "").await.contains("Dr. Oh")).await;
    assert_eq!(stack.model.upkeep_requests().len(), 1);
    assert_eq!(indexes_of_kim(&stack.path("data/memory")), 6);

    third_process.kill();
    stack.cli(&["memory", "forget", "api:kim"]).await.ok();
    assert_eq!(indexes_of_kim(&stack.path("data/memory")), 0);
    eventually("the replica apart to forget", async || indexes_of_kim(&stack.path("apart/data/memory")) == 0).await;
    for at in [0, 1, 3] {
        assert_eq!(hits(&mut replicas[at], "inhaler asthma").await, 0);
    }
}
