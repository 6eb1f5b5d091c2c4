//! Schedules, tasks, and the view of hand-offs.

use guildhall_tests::{Gate, Reply, Stack, json};

use super::Visitor;

const ACT: &str = "/work/schedule/act";

#[tokio::test]
async fn a_schedule_is_added_run_paused_edited_and_removed() {
    let stack = Stack::with(json!({})).start().await;
    let operator = Visitor::operator(&stack).await;
    stack.model.respond(|_| Reply::text("Nothing is new."));
    let (new, address) = (operator.page("/work/schedule").await, "/work/schedule?id=news");
    let job = |when| [("name", "news"), ("message", "Read the news."), ("when", when), ("deliver", "none")];
    assert_eq!(operator.send(&new, "/work/schedule", &job("25:00")).await.status(), 422);
    assert_eq!(operator.send(&new, "/work/schedule", &job("7:30")).await.status(), 303);
    assert!(operator.page("/work").await.contains("Every day at 07:30"));

    operator.change(ACT, &[("id", "news"), ("choice", "run")]).await;
    operator.page_with(address, "Nothing is new.").await;
    assert!(stack.model.last_request().contains("Read the news."));

    operator.change(ACT, &[("id", "news"), ("choice", "pause")]).await;
    let edit = [("repeat", "every"), ("when", "2h")];
    assert_eq!(operator.send(&operator.page(address).await, "/work/schedule", &edit).await.status(), 303);
    let page = operator.page(address).await;
    assert!(["Every 2h", ">paused<", "Read the news."].iter().all(|text| page.contains(text)), "{page}");
    assert!(!operator.accept(&page, ACT, "resume").await.contains(">paused<"));

    let question = operator.review(address, &[("choice", "remove")]).await;
    assert!(operator.accept(&question, ACT, "remove").await.contains("Nothing is scheduled"));
}

#[tokio::test]
async fn a_job_that_the_config_declares_is_changed_there() {
    let job = json!({ "id": "tidy", "cron": "0 3 * * *", "message": "${CHORE}", "deliver": "none" });
    let stack = Stack::with(json!({ "cron": { "jobs": [job] } })).env("CHORE", "chore-from-env").start().await;
    let (operator, address) = (Visitor::operator(&stack).await, "/work/schedule?id=tidy");
    operator.page_with("/work", "tidy").await;
    assert!(!operator.page(address).await.contains("chore-from-env"));
    operator.configure(address, &[("repeat", "weekdays")]).await;
    let file = stack.read("guildhall.json5");
    assert!(file.contains("0 3 * * 1-5") && file.contains("${CHORE}"), "{file}");
    operator.page_with("/work", "Weekdays at 03:00").await;
    operator.configure(address, &[("choice", "remove")]).await;
    operator.page_with("/work", "Nothing is scheduled").await;
}

#[tokio::test]
async fn a_task_that_is_started_twice_runs_once_and_is_checked() {
    let stack = Stack::with(json!({ "tools": { "alsoAllow": ["write"] } })).start().await;
    let operator = Visitor::operator(&stack).await;
    stack.model.script([
        Reply::call("write", json!({ "path": "plan.md", "content": "A plan." })),
        Reply::call("task_report", json!({ "summary": "Wrote the plan.", "changed": ["plan.md"] })),
        Reply::text("Done."),
    ]);
    let (form, task) = (operator.page("/work/task/new").await, [("goal", "Write a plan."), ("files", "plan.md")]);
    let start = async || operator.send(&form, "/work/task/new", &task).await.headers()["location"].clone();
    let address = start().await;
    assert_eq!(start().await, address);
    assert!(operator.page_with(address.to_str().unwrap(), ">verified<").await.contains("Wrote the plan."));
    assert_eq!(stack.read("workspaces/ada/plan.md"), "A plan.");
    assert!(!operator.page("/work").await.contains("/hand-offs"), "a lone agent hands nothing off");
}

#[tokio::test]
async fn hand_offs_are_shown_as_they_happen_with_the_answer_that_went_back() {
    let agent = |id: &str| json!({ "id": id, "name": id.to_uppercase(), "tools": { "alsoAllow": ["sessions_send"] } });
    let edges = json!([{ "from": "ada", "to": "bo" }, { "from": "bo", "to": "cy" }]);
    let config = json!({ "agents": { "list": [agent("ada"), agent("bo"), agent("cy")] }, "tools": { "agentToAgent": { "edges": edges } } });
    let stack = Stack::with(config).start().await;
    let (operator, counted) = (Visitor::operator(&stack).await, Gate::new());
    assert!(operator.page("/").await.contains("href=\"/hand-offs\""));
    let gate = counted.clone();
    stack.model.respond(move |request| {
        let send = |to: &str, message: &str| Reply::call("sessions_send", json!({ "agentId": to, "message": message }));
        match request.last_user_text() {
            _ if !request.tool_results().is_empty() && request.messages.last().unwrap().role == "tool" => {
                Reply::text("I have asked.")
            }
            text if text.contains("The total is 42.") => Reply::text("It is 42."),
            text if text.contains("I counted 42.") => Reply::text("The total is 42."),
            text if text.contains("Count them.") => Reply::text("I counted 42.").held(&gate),
            text if text.contains("Find the total.") => send("cy", "Count them."),
            _ => send("bo", "Find the total."),
        }
    });
    let asked = stack.say_as("kim", "ada", "How many are there?");
    let watched = async {
        let page = operator.page_with("/hand-offs", ">waiting<").await;
        let shown = ["How many are there?", "ADA → BO", "Find the total.", "BO → CY", ">working<"];
        assert!(shown.iter().all(|text| page.contains(text)) && !page.contains("Came back"), "{page}");
        counted.open();
    };
    tokio::join!(asked, watched);
    let page = operator.page_with("/hand-offs", "The total is 42.").await;
    assert!(page.contains("I counted 42.") && !page.contains("I have asked."), "{page}");

    stack.cli(&["memory", "forget", "api:kim"]).await.ok();
    assert!(operator.page("/hand-offs").await.contains("No agent has handed work"));
}
