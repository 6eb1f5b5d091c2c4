//! A task's tools start in its folder, and its facts keep the names that the workspace has.

use guildhall_tests::{Gate, Reply, Stack, Value, eventually, json};

use super::support::*;
use super::tasks::{spawn, team};

fn read(path: &str) -> Reply {
    Reply::call("read", json!({"path": path}))
}

fn exec(arguments: Value) -> Reply {
    Reply::call("exec", arguments)
}

fn results(stack: &Stack, part: &str) -> Vec<String> {
    requests_of(stack, part).last().unwrap().tool_results().into_iter().map(String::from).collect()
}

#[tokio::test]
async fn the_doer_and_its_reviewer_write_paths_from_the_folder_or_from_the_top() {
    let rules = json!([{"tool": "write", "when": {"path": ["shared/blog/posts/*"]}, "tier": "green"}]);
    let changes = json!({"tasks": {"gate": "simple", "verifier": "qa"}, "tools": {"tiers": {"exec": "green", "write": "red"}, "rules": rules}});
    let stack = team(changes).file("workspaces/coder/notes/style.md", "Be brief.").start().await;
    let doer = vec![
        read("README.md"),
        read("shared/blog/README.md"),
        read("notes/style.md"),
        write("posts/one.md", "one"),
        exec(json!({"command": "cat README.md"})),
        exec(json!({"command": "cat one.md", "workdir": "posts"})),
        exec(json!({"command": "cat one.md", "workdir": "shared/blog/posts"})),
        exec(json!({"command": "cat notes/style.md", "workdir": "../../"})),
        report(&["posts/one.md"]),
    ];
    let reviewer = vec![read("posts/one.md"), verdict("pass", "Fine.")];
    cast(&stack, [(DOER, doer), (REVIEWER, reviewer), (ANYONE, vec![spawn(json!({"mustChange": ["posts"]}))])]);
    stack.say("lead", "Write a post.").await;

    let task = ended_task(&stack).await;
    assert_eq!(task["attempts"][0]["changed"], json!(["shared/blog/posts/one.md"]), "{task:#}");
    assert_eq!(task["state"], "verified");
    assert!(requests_of(&stack, DOER)[0].system.contains("give exec the workdir ../../,"));
    let told = results(&stack, DOER);
    let wanted =
        ["A blog.", "A blog.", "Be brief.", "Wrote shared/blog/posts/one.md", "A blog.", "one", "one", "Be brief."];
    assert!(
        told.len() == wanted.len() && told.iter().zip(wanted).all(|(it, start)| it.starts_with(start)),
        "{told:#?}"
    );
    assert_eq!(results(&stack, REVIEWER), ["one"]);
}

#[tokio::test]
async fn a_package_named_like_its_folder_is_found_and_no_guess_leads_a_write_out() {
    let stack = team(json!({}))
        .file("workspaces/coder/app/app/main.py", "old")
        .file("workspaces/coder/public/index.html", "for everyone")
        .start()
        .await;
    let changed = ["app/main.py", "public/index.html", "shared/blog/note.md", "shared/room/result.md"];
    let doer = changed.iter().map(|path| write(path, "new")).chain([report(&changed)]).collect();
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({"cwd": "app"}))])]);
    stack.say("lead", "Go.").await;

    let task = ended_task(&stack).await;
    let names = ["app/app/main.py", "app/public/index.html", "shared/blog/note.md", "shared/room/result.md"];
    assert_eq!((&task["state"], &task["attempts"][0]["changed"]), (&json!("verified"), &json!(names)), "{task:#}");
    assert_eq!(stack.read("workspaces/coder/public/index.html"), "for everyone");
}

#[tokio::test]
async fn a_new_folder_is_made_for_a_command_and_a_teammates_file_is_not_held_against_the_doer() {
    let (stack, gate) = (team(json!({})).start().await, Gate::new());
    let command = exec(json!({"command": "echo made > made.txt"}));
    let doer = vec![command, report(&["made.txt"]).held(&gate)];
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({"cwd": "fresh", "checks": ["test -f made.txt"]}))])]);
    stack.say("lead", "Go.").await;
    eventually("the doer's command", async || requests_of(&stack, DOER).len() == 2).await;
    stack.write("workspaces/.rooms/owner/draft.md", "A teammate's draft.");
    gate.open();

    let task = ended_task(&stack).await;
    assert_eq!((&task["state"], &task["attempts"][0]["changed"]), (&json!("verified"), &json!(["fresh/made.txt"])));
}

#[tokio::test]
async fn a_change_is_seen_whatever_the_repositorys_own_index_says() {
    let stack = team(json!({})).start().await;
    stack.write("blog/publish.yml", "A person's uncommitted edit.\n");
    git(&stack.path("blog"), &["update-index", "--assume-unchanged", "publish.yml", "README.md"]);
    let same_size_and_time = "cp -p README.md old && echo 'A BLOG.' > README.md && touch -r old README.md && rm old";
    let doer = vec![exec(json!({"command": same_size_and_time})), report(&[]), report(&[])];
    cast(&stack, [(DOER, doer), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    assert_eq!(differences(&ended_task(&stack).await["attempts"][0]), ["unreported-change shared/blog/README.md"]);
}
