//! Editing personas, notes and skills.

use guildhall_tests::{Stack, json};

use super::{Visitor, new_token};

const SAVE: &str = "/agents/save";
const SOUL: &str = "/agents/edit?agent=ada&path=SOUL.md";

#[tokio::test]
async fn a_persona_is_saved_after_its_diff_and_a_stale_save_is_refused() {
    let stack = Stack::with(json!({})).file("workspaces/ada/SOUL.md", "You are Ada.\r\nBe kind.\r\n").start().await;
    let operator = Visitor::operator(&stack).await;
    assert!(operator.review(SOUL, &[]).await.contains("You have changed nothing."));
    let review = operator.review(SOUL, &[("text", "You are Ada.\nAnswer in verse.\n")]).await;
    assert!(review.contains("+Answer in verse.") && stack.read("workspaces/ada/SOUL.md").contains("Be kind."));
    operator.accept(&review, SAVE, "").await;
    assert_eq!(stack.read("workspaces/ada/SOUL.md"), "You are Ada.\r\nAnswer in verse.\r\n");
    stack.say("ada", "hello").await;
    assert!(stack.model.last_request().system.contains("Answer in verse."));
    operator.page_with("/audit?kind=file", "-Be kind.").await;

    let (editor, mine) = (operator.page(SOUL).await, [("text", "Mine.\n")]);
    let review = operator.review(SOUL, &mine).await;
    stack.write("workspaces/ada/SOUL.md", "Theirs.\n");
    assert_eq!(operator.send(&review, SAVE, &[]).await.status(), 422);
    let again = operator.send(&editor, "/agents/edit", &mine).await.text().await.unwrap();
    assert!(["changed elsewhere", "-Theirs.", "+Mine."].iter().all(|text| again.contains(text)), "{again}");
    assert_eq!(stack.read("workspaces/ada/SOUL.md"), "Theirs.\n");

    operator.accept(&operator.review(SOUL, &[("choice", "delete")]).await, SAVE, "delete").await;
    assert!(!stack.path("workspaces/ada/SOUL.md").exists());
}

#[tokio::test]
async fn a_file_is_written_only_where_its_audience_may_read_and_only_by_the_operator() {
    let folders = json!({ "rules": { "path": "rules" } });
    let stack = Stack::with(json!({ "agents": { "defaults": { "sharedFolders": folders } } }))
        .file("rules/a.md", "Fixed.")
        .file("workspaces/ada/audiences/person.api.kim/MEMORY.md", "- Kim's\n")
        .start()
        .await;
    std::os::unix::fs::symlink(stack.path("rules"), stack.path("workspaces/ada/linked")).unwrap();
    let operator = Visitor::operator(&stack).await;
    let refused = [
        ("", "../../new.md"),
        ("", "audiences/person.api.kim/new.md"),
        ("", "shared/rules/new.md"),
        ("", "linked/new.md"),
        ("", "memory/.changes.jsonl"),
        ("", ""),
        ("person:api:forgotten", "MEMORY.md"),
    ];
    for (audience, path) in refused {
        let fields = [("agent", "ada"), ("audience", audience), ("path", path), ("text", "x")];
        assert!(operator.post(SAVE, &fields).await.status().is_client_error(), "{path}");
    }
    assert!(!stack.path("rules/new.md").exists() && !stack.path("new.md").exists());

    let note = "/agents/edit?agent=ada&audience=person:api:kim&folder=memory&path=plans.md";
    operator.accept(&operator.review(note, &[("text", "The launch is on Friday.\n")]).await, SAVE, "").await;
    let found =
        async |audience| operator.page(&format!("/agents/memory?agent=ada&words=launch&audience={audience}")).await;
    assert!(found("person:api:kim").await.contains("Friday") && !found("").await.contains("Friday"));

    let member = Visitor::holding(&stack, &new_token(&stack, "ann", "member").await).await;
    assert_eq!(member.post(SAVE, &[("agent", "ada"), ("path", "a.md"), ("text", "x")]).await.status(), 403);
}

#[tokio::test]
async fn an_edited_skill_stays_as_trusted_as_it_was_and_is_deleted_whole() {
    let stack = Stack::with(json!({})).start().await;
    let operator = Visitor::operator(&stack).await;
    let skill = |steps: &str| format!("---\nname: greet\ndescription: Greets a newcomer.\n---\n{steps}\n");
    let write = async |steps: &str| {
        let review = operator.review("/agents/edit?agent=ada&skill=greet", &[("text", &skill(steps))]).await;
        operator.accept(&review, SAVE, "").await
    };
    assert!(write("Say hello.").await.contains("Greets a newcomer."));
    assert!(!write("Say hello twice.").await.contains("Trust this version"));

    stack.write("workspaces/ada/skills/greet/run.sh", "echo unread");
    let skills = write("Say hello thrice.").await;
    assert!(skills.contains("Trust this version"), "an edit must not vouch for a script that nobody read");
    assert!(!operator.accept(&skills, "/agents/skills", "").await.contains("Trust this version"));

    let review = operator.review("/agents/edit?agent=ada&skill=greet", &[("choice", "delete")]).await;
    assert!(review.contains("skills/greet/run.sh"));
    assert!(operator.accept(&review, SAVE, "delete").await.contains("No skills yet."));
}
