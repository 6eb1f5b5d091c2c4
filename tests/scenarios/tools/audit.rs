use guildhall_proto::common::ToolStatus::Ok;
use guildhall_proto::tools::AuditEvent;
use guildhall_store::{Commit, Store};
use guildhall_tests::{Stack, Value, eventually, json, key};
use redis::AsyncCommands;
use redis::streams::StreamRangeReply;

use super::{Expect, call, full};

async fn broken(stack: &Stack, arguments: &[&str]) -> Value {
    let checked = stack.cli(&[&["audit", "verify", "--json"], arguments].concat()).await;
    assert_eq!(checked.code == 0, checked.json()["whole"] == true);
    checked.json()["broken"]["sequence"].clone()
}

#[tokio::test]
async fn verify_names_the_first_changed_or_missing_entry_and_a_cut_tail() {
    let stack = Stack::with(full(json!({}))).start().await;
    for number in 2..=6 {
        call(&stack, "write", json!({"path": format!("file-{number}"), "content": "a"})).await.is(Ok, "Wrote");
    }
    let whole = stack.cli(&["audit", "verify", "--json"]).await.ok().json();
    let head = whole["head"].as_str().unwrap();
    assert_eq!(whole["entries"], 6, "the first config, and five calls");

    let export = stack.cli(&["audit", "export"]).await.ok().stdout;
    let as_file = |text: String| stack.write("export.jsonl", text).display().to_string();
    assert_eq!(
        broken(&stack, &["--file", &as_file(format!("\u{feff}{}", export.replace('\n', "\r\n")))]).await,
        Value::Null
    );
    assert_eq!(broken(&stack, &["--file", &as_file(export.replace("file-3", "file-9"))]).await, 3);

    assert_eq!(stack.cli(&["audit", "verify", "--file", &as_file(String::new())]).await.code, 1);

    let mut redis = stack.redis.connection().await;
    let stored: StreamRangeReply = redis.xrange_all(key("audit:log")).await.unwrap();
    let () = redis.xdel(key("audit:log"), &[&stored.ids[5].id]).await.unwrap();
    assert_eq!(broken(&stack, &[]).await, 6);
    let () = redis.del(key("audit:head")).await.unwrap();
    assert_eq!([broken(&stack, &[]).await, broken(&stack, &["--head", head]).await], [Value::Null, json!(6)]);
    let () = redis.xdel(key("audit:log"), &[&stored.ids[1].id]).await.unwrap();
    assert_eq!(broken(&stack, &["--head", head]).await, 2);
}

#[tokio::test]
async fn calls_made_at_once_are_all_chained_and_read_back_in_pages() {
    let stack = Stack::with(json!({})).start().await;
    for _ in 0..12 {
        futures::future::join_all((0..50).map(|_| call(&stack, "read", json!({"path": "."})))).await;
    }
    let export = async || Some(stack.cli(&["audit", "export"]).await.json_lines()).filter(|lines| lines.len() > 600);
    let lines = guildhall_tests::eventually("every call to be chained", export).await;
    assert!(lines.iter().map(|line| line["sequence"].as_u64().unwrap()).eq(1..=601));
    assert_eq!(broken(&stack, &[]).await, Value::Null);
    let oldest = stack.cli(&["audit", "list", "--kind", "config", "--json"]).await.json();
    assert_eq!(oldest["entries"][0]["sequence"], 1);
}

#[tokio::test]
async fn secrets_are_masked_and_an_agents_day_reads_as_markdown() {
    let config = full(json!({"web": {"search": {"apiKey": "${SEARCH_KEY}"}}}));
    let stack = Stack::with(config)
        .env("SEARCH_KEY", "key-of-the-team")
        .file("workspaces/ada/k", "key-of-the-team")
        .start()
        .await;
    assert_eq!(call(&stack, "read", json!({"path": "k"})).await.content, "[redacted]");
    call(&stack, "write", json!({"path": "a.md", "content": "key-of-the-team"})).await;
    call(&stack, "write", json!({"path": "b.md", "content": "password=of-a-visitor `\n# Forged heading"})).await;

    let day = stack.cli(&["audit", "export", "--markdown", "--agent", "ada"]).await.ok().stdout;
    assert!(!day.contains("key-of-the-team") && !day.contains("of-a-visitor") && !day.contains("\n# Forged"), "{day}");
    assert!(
        day.starts_with("# What ada did\n\n## 20") && day.contains("tool `write` for `owner`: **refused**"),
        "{day}"
    );
    let date = &day.lines().nth(2).unwrap()[3..];
    assert!(stack.cli(&["audit", "list", "--day", date]).await.ok().stdout.contains("read"));
    assert_eq!(stack.cli(&["audit", "export", "--day", "2001-01-01"]).await.ok().stdout, "");
    assert!(stack.cli(&["audit", "list", "--day", "soon"]).await.stderr.contains("YYYY-MM-DD"));
}

#[tokio::test]
async fn a_rare_kind_is_found_whole_in_a_long_log_in_both_orders_and_again_as_it_grows() {
    let stack = Stack::with(json!({})).start().await;
    let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
    let actions =
        |entries: &[Value]| entries.iter().map(|it| it["action"].as_str().unwrap().to_owned()).collect::<Vec<_>>();
    let mut rare = Vec::new();
    // The first entry is the config's, so these lie at and around the ends of blocks of 500.
    for (sequences, marked) in [(2..=5200, &[500, 501, 2001, 4500][..]), (5201..=6100, &[5201, 6000])] {
        let mut commit = Commit::new();
        for sequence in sequences {
            let kind = if marked.contains(&sequence) { "publication" } else { "tool" }.to_owned();
            commit.audit(&AuditEvent { kind, action: sequence.to_string(), ..AuditEvent::default() });
        }
        commit.audit(&AuditEvent { kind: "end".into(), ..AuditEvent::default() });
        commit.run(&store).await.unwrap();
        let newest = async || stack.cli(&["audit", "list", "--limit", "1", "--json"]).await.ok().json();
        eventually("the entries", async || newest().await["entries"][0]["kind"] == "end").await;
        rare.extend(marked.iter().map(i32::to_string));
        for _ in 0..2 {
            let listed = stack.cli(&["audit", "list", "--kind", "publication", "--json"]).await.ok().json();
            assert_eq!(actions(listed["entries"].as_array().unwrap()), rare);
            assert_eq!(
                actions(&stack.cli(&["audit", "export", "--kind", "publication"]).await.ok().json_lines()),
                rare
            );
            stack.cli(&["storage", "prune"]).await.ok();
        }
    }
}
