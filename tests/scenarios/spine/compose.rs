//! The stack as `make up` runs it.

use guildhall_tests::chaos::{self, Plan};
use guildhall_tests::compose::{Compose, demo, docker};
use guildhall_tests::{ROLES, eventually, http, project, shared};

use super::clients::openai_client;

/// Embeddings are off, so that no model is fetched.
async fn started(runtimes: usize, more: &[&str]) -> (Compose, String) {
    let stack = Compose::fresh();
    let welcome = stack.up(runtimes, more).await;
    stack.cli(&["config", "patch", "{ memory: { embeddings: 'off' } }"]).await.ok();
    (stack, welcome)
}

async fn is_scored_in_a_thread_in_one_trace(stack: &Compose, article: &std::path::Path) {
    let scored = stack.cli(&["score", article.to_str().unwrap(), "--json"]).await.json();
    let demo = demo::run(stack, &std::fs::read(article).unwrap()).await;
    assert!(
        demo.reply.thread.is_some() && demo.reply.text.contains(&format!("{}/100", scored["total"])),
        "{:?}",
        demo.reply
    );
    let six = ["gateway", "memory", "router", "runtime", "scorer", "tools"].map(|role| format!("guildhall-{role}"));
    assert_eq!((demo.trace.services, demo.trace.parentless.len()), (six.into(), 1));
    assert!(stack.cli(&["explain", &demo.message_id]).await.ok().stdout.contains(&demo.trace.id));
}

async fn files_are_reached_however_their_paths_are_written(stack: &Compose) {
    let outside = tempfile::tempdir().unwrap();
    let link = outside.path().join("link.md").display().to_string();
    std::os::unix::fs::symlink(project("tests/data/article.ko.md"), &link).unwrap();
    let roundabout = project("docs/../tests/data/article.ko.md");
    let scored = stack.cli(&["score", &link, roundabout.to_str().unwrap(), "--json"]).await;
    assert_eq!(scored.stdout.lines().filter(|line| line.contains("total")).count(), 2, "{scored:?}");

    let said = project("docs/../README.md is what I mean").display().to_string();
    let refused = stack.cli(&["config", "get", &said]).await;
    assert!(refused.stderr.contains("docs/../README"), "an argument was changed: {refused:?}");

    let elsewhere = tempfile::tempdir().unwrap();
    let backup = elsewhere.path().join("new.tar");
    stack.cli(&["backup", backup.to_str().unwrap()]).await.ok();
    assert!(backup.exists());
}

#[tokio::test]
#[ignore = "needs Docker and the images"]
async fn compose_carries_a_discord_article_through_six_services_in_one_trace() {
    let (stack, welcome) = started(3, &["jaeger"]).await;
    for told in [stack.url(7700, "/v1"), stack.url(16686, ""), "./guildhall chat assistant".to_owned()] {
        assert!(welcome.contains(&told), "{welcome}");
    }
    is_scored_in_a_thread_in_one_trace(&stack, &project("tests/data/article.ko.md")).await;

    let status = stack.cli(&["status", "--json"]).await.ok().json();
    assert_eq!(status["replicas"].as_array().unwrap().iter().filter(|it| it["role"] == "runtime").count(), 3);
    for port in 7701..=7707 {
        assert_eq!(http().get(stack.url(port, "/metrics")).send().await.unwrap().status(), 401, "port {port}");
    }
    for role in ROLES {
        let container = stack.containers(role).await.remove(0);
        let processes = docker(&["top", &container, "-o", "pid,uid,comm"]).await.stdout;
        let service = processes.lines().find(|line| line.ends_with("guildhall")).unwrap();
        assert_ne!(service.split_whitespace().nth(1), Some("0"), "{role} runs as root");
        let health = async || docker(&["inspect", "--format", "{{.State.Health.Status}}", &container]).await.stdout;
        eventually("a passing health check", async || health().await.trim() == "healthy").await;
    }
    stack.compose(&["up", "--detach", "--no-build", "--no-deps", "--wait", "welcome"]).await.ok();
    files_are_reached_however_their_paths_are_written(&stack).await;
    stack.compose(&["down", "--volumes"]).await.ok();
    assert!(stack.home().join("workspaces/assistant/SOUL.md").exists());
}

#[tokio::test]
#[ignore = "needs Docker, the images and GUILDHALL_SHARED"]
async fn shared_compose_scores_the_guilds_post() {
    let (stack, _) = started(1, &["jaeger"]).await;
    is_scored_in_a_thread_in_one_trace(&stack, &shared().join("posts/content-guild.txt")).await;
}

async fn saves_a_fact_and_finds_it_in_a_new_conversation(stack: &Compose) {
    let say = async |text| stack.cli(&["chat", "assistant", text, "--json"]).await.ok().json();
    let saved = say("Remember that my cat is called Mochi.").await;
    say("내 생일은 3월 5일이야. 기억해 줘.").await;
    let logs = std::fs::read_dir(stack.home().join("workspaces/assistant/memory")).unwrap();
    let notes: String = logs.map(|log| std::fs::read_to_string(log.unwrap().path()).unwrap()).collect();
    assert!(notes.contains("Mochi") && notes.contains("내 생일은 3월 5일이야"), "{notes}");
    say("/new").await;
    let found = say("What is my cat called?").await;
    assert!(found["text"].as_str().unwrap().contains("Mochi"), "{found}");
    for (answer, tool) in [(saved, "execute_tool memory_write"), (found, "execute_tool memory_search")] {
        eventually("one whole trace, with the tool and both model calls", async || {
            let traces = stack.traces(answer["id"].as_str().unwrap()).await;
            let [trace] = &traces[..] else { return false };
            let count = |name: &str| trace.span_names.iter().filter(|span| *span == name).count();
            trace.parentless.len() == 1 && count(tool) >= 1 && count("chat granite-4.0-350m") >= 2
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "needs Docker and the demo model's image"]
async fn model_with_no_key_the_real_demo_model_answers_and_remembers() {
    let (stack, _) = started(1, &["welcome", "jaeger"]).await;
    let question = "What is the capital of France? Answer in one word.";
    let is_answer = |text: &str| text.contains("Paris") && text.to_lowercase().contains("demo");
    let chat = stack.cli(&["chat", "assistant", question]).await.ok();
    assert!(is_answer(&chat.stdout), "{chat:?}");
    let token = stack.cli(&["token"]).await.ok().stdout;
    let answers = openai_client(&stack.url(7700, "/v1"), token.trim(), "assistant", question).await;
    assert!(["whole", "streamed"].iter().all(|kind| is_answer(answers[kind].as_str().unwrap())), "{answers}");
    saves_a_fact_and_finds_it_in_a_new_conversation(&stack).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker and the images"]
async fn compose_keeps_its_promises_through_one_of_each_fault() {
    let (records, broken) = chaos::run(&Plan { seed: 1, messages: 300, rounds: 1, sabotage: None }).await;
    assert_eq!(broken, [""; 0]);
    assert!(!records.remembered.is_empty() && !records.confirmed.is_empty() && !records.approved.is_empty());
}
