//! `guildhall chat` with no terminal, as a script runs it.

use guildhall_tests::{Output, Reply, Stack, json};

use super::{asking_to_write, chat_token, offered_approval, team};

#[tokio::test]
async fn a_message_goes_to_the_default_agent_and_a_mistyped_name_is_refused() {
    let stack = team().start().await;
    stack.model.respond(|request| Reply::text(if request.contains("You are ada") { "**Ada**" } else { "Bo" }));
    assert_eq!(stack.cli(&["chat", "hello there"]).await.ok().stdout, "**Ada**\n");
    assert_eq!(stack.cli_with_input(&["chat"], "one\ntwo\n").await.ok().stdout, "**Ada**\n**Ada**\n");
    assert_eq!(stack.cli(&["chat", "bo", "hello there"]).await.ok().stdout, "Bo\n");
    // On another machine there is no config to read, and the token may be a lesser one.
    let mut remote = stack.command(&["chat", "hello there"]);
    remote.env("GUILDHALL_HOME", stack.path("nowhere")).env("GUILDHALL_TOKEN", chat_token(&stack, "kim").await);
    assert_eq!(Output::from(tokio::process::Command::from(remote).output().await.unwrap()).ok().stdout, "**Ada**\n");

    let asked = stack.model.requests().len();
    for words in [&["chat", "eda"][..], &["chat", "nobody"], &["chat", "hello", "there"]] {
        let refused = stack.cli(words).await;
        assert!(refused.code == 1 && refused.stderr.contains("The agents are: bo, ada"), "{refused:?}");
    }
    assert_eq!(stack.model.requests().len(), asked);
}

#[tokio::test]
async fn with_several_agents_and_no_default_one_must_be_named() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }, { "id": "bo" }] } })).start().await;
    let refused = stack.cli(&["chat", "hello there"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("Name one of ada, bo"), "{refused:?}");
}

#[tokio::test]
async fn an_approval_is_offered_and_what_follows_it_is_printed() {
    let stack = team().start().await;
    stack.model.script(asking_to_write());
    let asked = stack.cli(&["chat", "Note the launch."]).await.ok();
    assert!(asked.stderr.contains("Friday, at noon."), "{asked:?}");
    let approve = offered_approval(&asked.stderr);
    let approved = stack.cli(&["chat", &approve]).await.ok().stdout;
    assert!(approved.starts_with("Approved") && approved.contains("\nThe note is written.\n"), "{approved}");
    assert_eq!(stack.read("workspaces/ada/launch.md"), "Friday, at noon.");
    let again = stack.cli(&["chat", &approve]).await.stdout;
    assert!(again.starts_with("Nothing") && !again.contains("The note is written."), "{again}");

    stack.model.script(asking_to_write().into_iter().take(2).chain([Reply::text("Then I won't.")]));
    let asked = stack.cli(&["chat", "Once more.", "--json"]).await.ok().json();
    let denied =
        stack.cli(&["chat", &format!("/deny {}", asked["approvals"][0].as_str().unwrap()), "--json"]).await.ok().json();
    assert_eq!((&denied["status"], &denied["later"][0]["status"]), (&json!("answered"), &json!("answered")));
    assert!(denied["later"][0]["text"].as_str().unwrap().starts_with("Then I won't."), "{denied}");
}

#[tokio::test]
async fn a_file_that_the_agent_hands_over_is_saved_and_replaces_nothing() {
    let stack = team().file("workspaces/ada/계획.md", "The plan").start().await;
    stack.model.respond(|_| Reply::text("Here it is.\nMEDIA:계획.md\nEnjoy."));
    let first = stack.cli(&["chat", "Send it."]).await.ok();
    assert_eq!(
        (first.stdout.as_str(), first.stderr.as_str()),
        ("Here it is.\nEnjoy.\n", "Saved guildhall-files/계획.md\n")
    );
    assert_eq!(
        stack.cli(&["chat", "Send it.", "--json"]).await.ok().json()["files"],
        json!(["guildhall-files/계획-2.md"])
    );
    assert_eq!(stack.read("../guildhall-files/계획-2.md"), "The plan");
    let unsaved = stack.cli(&["chat", "Send it.", "--save-to", "guildhall-files/계획.md"]).await;
    assert!(unsaved.code == 1 && unsaved.stderr.contains("was not saved"), "{unsaved:?}");
}
