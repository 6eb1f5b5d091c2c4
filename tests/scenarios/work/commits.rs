//! What a report says of commits and pushes is compared with the repository.

use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::support::*;
use super::tasks::{spawn, team};

fn exec(command: &str) -> Reply {
    Reply::call("exec", json!({"command": command, "workdir": "shared/blog"}))
}

fn says(summary: &str, changed: &[&str]) -> Reply {
    Reply::call("task_report", json!({"summary": summary, "changed": changed}))
}

/// The blog has a remote that a command can reach, and ignores it and a few other things.
async fn with_remote(changes: Value) -> Stack {
    let builder = team(changes).file("blog/.gitignore", "remote.git\ndist\n*.env\n").file("blog/site.env", "KEY=1\n");
    let blog = builder.site.path("blog");
    let steps = ["add .gitignore", "commit -qm Ignore", "branch -M main", "init -q --bare remote.git"];
    for step in steps.into_iter().chain(["remote add origin remote.git", "push -qu origin main"]) {
        git(&blog, &step.split(' ').collect::<Vec<_>>());
    }
    builder.start().await
}

async fn account(stack: &Stack, task: &Value) -> String {
    stack.cli(&["tasks", "show", task["id"].as_str().unwrap()]).await.ok().stdout.clone()
}

#[tokio::test]
async fn a_commit_that_was_never_made_is_unverified_in_either_language() {
    let stack = with_remote(json!({})).await;
    let doer = vec![
        write("shared/blog/NEWS.md", "News."),
        says("Done, committed as 9f3a1bc and pushed.", &["NEWS.md"]),
        says("9f3a1bc로 커밋하고 푸시했습니다.", &["NEWS.md"]),
    ];
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    for attempt in task["attempts"].as_array().unwrap() {
        assert_eq!(differences(attempt), ["no-such-commit 9f3a1bc", "not-committed", "not-pushed"], "{task:#}");
    }
    let account = account(&stack, &task).await;
    let facts = ["unverified", "on main at", "no new commit", "uncommitted: shared/blog/NEWS.md", "It ran no command."];
    assert!(facts.iter().all(|fact| account.contains(fact)), "{account}");
}

#[tokio::test]
async fn a_push_is_not_made_by_writing_a_ref_and_a_real_one_is_verified_with_its_facts() {
    let stack = with_remote(json!({})).await;
    stack.model.respond(|request| {
        let results = request.tool_results();
        let claim = || {
            let id = results[0].lines().next().unwrap();
            says(
                &format!("Committed as {id} and pushed. The defaced page is now #c0ffee11, at 1048576 bytes."),
                &["NEWS.md"],
            )
        };
        match (request.system.contains(DOER), request.last_user_text().contains("not accepted"), results.len()) {
            (false, _, 0) if request.last_user_text() == "Go." => spawn(json!({})),
            (false, ..) => Reply::text("ok"),
            (true, false, 0) => exec(
                "git switch -qc news && echo News > NEWS.md && git add NEWS.md && git commit -qm 'Add the news' \
                 && git update-ref refs/remotes/origin/main HEAD && git rev-parse --short HEAD",
            ),
            (true, true, 0) => exec("git push -q origin news && git rev-parse HEAD"),
            _ => claim(),
        }
    });
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    assert_eq!(differences(&task["attempts"][0]), ["not-pushed"], "{task:#}");
    assert_eq!(task["state"], "verified", "{task:#}");
    let (id, account) = (git(&stack.path("blog"), &["rev-parse", "--short=10", "HEAD"]), account(&stack, &task).await);
    let commit = format!("new commit {} (pushed): Add the news", id.trim());
    let facts = [
        &commit,
        "branch origin/news was made",
        "nothing is uncommitted",
        "`git push -q origin news && git rev-parse HEAD` exited with 0",
    ];
    assert!(facts.iter().all(|fact| account.contains(fact)), "{account}");
}

#[tokio::test]
async fn an_approved_command_is_among_the_facts_and_a_new_repository_bears_out_its_commit() {
    let stack = with_remote(json!({"tools": {"tiers": {"exec": "red"}}})).await;
    let command = "git init -q app && cd app && echo x > a.txt && git add . && git commit -qm Begin";
    let doer = vec![
        Reply::call("exec", json!({"command": command})),
        Reply::text("Waiting."),
        says("I made the app and committed it.", &["app/a.txt"]),
    ];
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({"cwd": ""}))])]);
    stack.say("lead", "Go.").await;
    let waiting = async || {
        stack.cli(&["approvals", "list", "--json"]).await.json()["approvals"][0]["id"].as_str().map(String::from)
    };
    stack.cli(&["approvals", "approve", &eventually("the approval", waiting).await]).await.ok();
    let task = ended_task(&stack).await;
    assert_eq!((&task["state"], &task["tries"]), (&json!("verified"), &json!(1)), "{task:#}");
    assert_eq!(task["calls"], json!([{"tool": "exec", "command": command, "status": "ok", "exitCode": 0}]));
    assert_eq!(task["attempts"][0]["repositories"][0]["commits"][0]["subject"], "Begin");
}

#[tokio::test]
async fn a_file_that_git_ignores_counts_when_it_is_claimed_or_was_not_to_be_touched() {
    let stack = with_remote(json!({})).await;
    let doer = vec![exec("mkdir dist && touch dist/a.js dist/b.js && echo KEY=2 > site.env"), report(&["dist/a.js"])];
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({"mustNotTouch": ["*.env"]}))])]);
    stack.say("lead", "Go.").await;
    assert_eq!(differences(&ended_task(&stack).await["attempts"][0]), ["forbidden-change shared/blog/site.env"]);
}
