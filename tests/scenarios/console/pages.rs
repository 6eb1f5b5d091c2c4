//! What the pages show, and what their forms do.

use guildhall_tests::platforms::ROOM;
use guildhall_tests::{Gate, Reply, Stack, json};

use super::team::Team;
use super::{Visitor, field, link, links};

#[tokio::test]
async fn every_link_opens_and_each_form_does_what_it_says() {
    let team = Team::start().await;
    team.work().await;
    let (pages, Team { stack, chat, operator, .. }) = (team.operator.every_page().await, &team);
    let shown = |start: &str, text: &str| pages.iter().any(|(at, page)| at.starts_with(start) && page.contains(text));
    let expected = [
        ("/routes", "private messages"),
        ("/agents/tools", "tools.tiers.write"),
        ("/agents/file?", "The launch is on Friday."),
        ("/agents/session?", "<strong>passed that on</strong>"),
        ("/messages/why", "Open in Jaeger"),
        ("/work/task", "claimed-not-changed"),
        ("/work/artifact", "Rates hold"),
        ("/guild/submission", "Pass mark"),
        ("/audit/chain", ">intact<"),
    ];
    let missing: Vec<_> = expected.into_iter().filter(|(start, text)| !shown(start, text)).collect();
    assert_eq!(missing, []);
    assert!(!shown("/", "<img src=x") && shown("/inbox", "&#60;img src=x"));
    assert!(operator.page("/agents/memory?agent=ada&words=launch").await.contains("memory/plans.md:1"));
    let tried = format!("/routes/try?bot=discord:ada&text=hi&room={}", chat.room_id(ROOM));
    assert!(operator.page(&tried).await.contains("<code>no-mention</code>"));
    assert!(operator.page(&format!("{tried}&mention=on")).await.contains("<code>mentioned</code>"));

    let inbox = &pages["/inbox"];
    let denial = [("id", &*field(inbox, "/inbox/approval", "id")), ("choice", "deny"), ("comment", "Not yet.")];
    let denied = operator.page(&operator.change("/inbox/approval", &denial).await).await;
    assert!(
        denied.contains(">denied<") && denied.contains("Not yet.") && !stack.path("workspaces/ada/launch.md").exists()
    );
    assert_eq!(operator.post("/inbox/approval", &denial).await.status(), 422);

    operator.change("/inbox/letter", &[("id", &field(inbox, "/inbox/letter", "id")), ("choice", "retry")]).await;
    chat.wait_post(|post| post.dm_with.is_none() && post.text.contains("passed that on")).await;
    operator.change("/inbox/pairing", &[("code", &field(inbox, "/inbox/pairing", "code"))]).await;
    chat.say("lee", "hello again").dm("ada").send();
    operator.page_with("/messages?outcome=answer", "hello again").await;
    let bot = operator.page("/settings/bot?bot=discord:ada").await;
    assert!(!operator.accept(&bot, "/settings/approved", "").await.contains("People who were approved"));
    let proposal = field(&pages[&link(inbox, "/inbox/proposal")], "/inbox/proposal", "id");
    operator.change("/inbox/proposal", &[("id", &proposal), ("choice", "apply")]).await;
    assert!(stack.read("workspaces/ada/skills/greeting/SKILL.md").contains("Say hello by name."));

    let run = field(&pages[&link(&pages["/work/workflow?name=brief"], "/work/run")], "/work/run", "id");
    let corrected = operator.change("/work/run", &[("id", &run), ("output", r#"[{"title": "Rates rise"}]"#)]).await;
    assert!(operator.page(&corrected).await.contains("<code>/0/title</code>"));

    assert_eq!(operator.post("/routes/version", &[("number", "1"), ("base", "1")]).await.status(), 422);
    operator.change("/routes/version", &[("number", "1"), ("base", "2")]).await;
    assert!(!stack.read("guildhall.json5").contains("\"edit\""));
}

#[tokio::test]
async fn messages_are_paged_and_filtered_and_pages_follow_the_readers_language() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }, { "id": "bo" }] } })).start().await;
    let operator = Visitor::operator(&stack).await;
    assert!(operator.page("/messages").await.contains("No message has come yet."));
    stack.say("bo", "the first").await;
    let people: Vec<String> = (0..52).map(|number| format!("person{number}")).collect();
    futures::future::join_all(people.iter().map(|person| stack.say_as(person, "ada", "hi"))).await;

    let listed = |page: &str| links(page).iter().filter(|address| address.starts_with("/messages/why")).count();
    let first = operator.page("/messages?agent=ada").await;
    let second = operator.page(&format!("/messages{}", link(&first, "?agent=ada&page="))).await;
    assert_eq!((listed(&first), listed(&second), listed(&operator.page("/messages?agent=bo").await)), (50, 2, 1));

    let korean = operator.request("/").header("accept-language", "ko-KR,en").send().await.unwrap();
    assert!(korean.text().await.unwrap().contains("<h1>개요</h1>"));
    let chosen = Visitor { cookie: format!("{}; guildhall_language=ko", operator.cookie), ..operator };
    assert!(chosen.page("/messages").await.contains("<html lang=\"ko\">"));
}

#[tokio::test]
async fn the_language_is_the_readers_choice_or_else_the_browsers_or_else_the_teams() {
    let stack = Stack::with(json!({ "language": "ko" })).start().await;
    let stranger = Visitor::stranger(&stack);
    let cases =
        [("", "", "ko"), ("", "fr", "ko"), ("", "en-GB,ko", "en"), ("", "fr, en;q=0.8", "en"), ("en", "ko", "en")];
    for (chosen, of_browser, expected) in cases {
        let visitor = Visitor { cookie: format!("guildhall_language={chosen}"), ..stranger.clone() };
        let page = visitor.request("/sign-in").header("accept-language", of_browser).send().await.unwrap();
        let start = format!("<html lang=\"{expected}\">");
        assert!(page.text().await.unwrap().contains(&start), "{chosen:?}, {of_browser:?}");
    }
    let refused = stranger.form("/sign-out", &[]).send().await.unwrap().text().await.unwrap();
    assert!(refused.starts_with("변경은 콘솔 페이지에서만"), "{refused}");
}

#[tokio::test]
async fn a_service_that_is_down_shows_as_such_and_the_rest_works() {
    let stack = Stack::with(json!({})).split().start().await;
    let operator = Visitor::operator(&stack).await;
    stack.say("ada", "before the fault").await;
    assert!(!operator.page_with("/", "Services").await.contains(">down<"));
    stack.kill("tools");
    assert!(operator.page_with("/", ">down<").await.contains(">up<"));
    let inbox = operator.page_with("/inbox", "the tools service does not answer").await;
    assert!(!inbox.contains("Nothing is waiting"));
    assert_eq!(operator.status("/audit/chain").await, 503);
    assert!(operator.page("/messages").await.contains("before the fault"));
    stack.spawn("tools").await;
    operator.page_with("/inbox", "Nothing is waiting for you.").await;
}

#[tokio::test]
async fn an_open_task_has_a_button_that_cancels_it() {
    let Team { stack, operator, .. } = &Team::start().await;
    stack.model.respond(|request| {
        match (request.system.contains("You are a sub-agent"), request.tool_results().len()) {
            (true, _) => Reply::text("never").held(&Gate::new()),
            (_, 0) => Reply::call("sessions_spawn", json!({"task": "Mend it", "agentId": "coder"})),
            _ => Reply::text("On it."),
        }
    });
    stack.say("ada", "go").await;
    let address = link(&operator.page("/work").await, "/work/task?");
    let id = field(&operator.page_with(&address, "Cancel the task").await, "/work/task", "id");
    let after = operator.change("/work/task", &[("id", &id)]).await;
    assert!(!operator.page_with(&after, "cancelled by the operator").await.contains("Cancel the task"));
}
