//! Changing the config from the console.

use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Reply, Stack, Value, json};

use super::forms::untouched;
use super::{Visitor, link};

const FILE: &str = "guildhall.json5";
const TEAM: &str = r#"// Our team.
{
  owners: ["${OWNER}"],
  memory: { embeddings: "off" },
  models: { providers: { fake: {
    baseUrl: "${FAKE_MODEL_URL}", apiKey: "sk-written-in-the-file", models: [{ id: "one" }, { id: "two" }],
  } } },
  agents: {
    defaults: { model: "${MODEL}" },
    list: [
      // She leads.
      { id: "ada", default: true, identity: { theme: "${THEME}" }, tools: { alsoAllow: ["group:web"] } },
      { id: "bo" },
    ],
  },
}
"#;

async fn team() -> (Stack, Visitor) {
    let variables = "OWNER=api:owner-from-env\nMODEL=fake/one\nTHEME=theme-from-env\n";
    let stack = Stack::text(TEAM).file(".env", variables).start().await;
    let operator = Visitor::operator(&stack).await;
    (stack, operator)
}

fn written(stack: &Stack, key: &str) -> Value {
    let text = stack.read(FILE);
    let config: Value =
        jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default()).unwrap().value.unwrap().into();
    config.pointer(key).cloned().unwrap_or_default()
}

#[tokio::test]
async fn a_form_changes_only_what_was_changed_and_no_page_shows_a_variables_value() {
    let (stack, operator) = team().await;
    for (address, page) in operator.every_page().await {
        let is_settings = address.starts_with("/settings") || address.starts_with("/agents");
        for value in ["owner-from-env", "theme-from-env"].iter().filter(|_| is_settings).chain(&["sk-written"]) {
            assert!(!page.contains(value), "{value} in {address}");
        }
    }
    let forms = ["/settings", "/settings/budgets", "/settings/owners", "/settings/text", "/agents/settings?agent=ada"];
    for address in forms.into_iter().chain(["/agents/tools?agent=ada"]) {
        assert!(operator.review(address, &[]).await.contains("You have changed nothing."), "{address}");
    }

    let review = operator.review("/agents/settings?agent=ada", &[("name", "Ada L."), ("to.bo", "on")]).await;
    assert!(review.contains("Permissions that change") && stack.read(FILE) == TEAM, "{review}");
    operator.accept(&review, "/settings/apply", "").await;
    operator.configure("/settings", &[("fallbacks", "fake/two")]).await;
    operator.configure("/settings/owners", &[("owners", "${OWNER}\r\napi:kim"), ("zone", "Asia/Seoul")]).await;
    operator.configure("/settings/budgets", &[("team", "$7.5"), ("agent.bo", "3")]).await;
    operator.configure("/agents/settings?agent=bo", &[("default", "on"), ("model", "fake/two")]).await;
    let expected = [
        ("/owners", json!(["${OWNER}", "api:kim"])),
        ("/agents/defaults/model", json!({ "primary": "${MODEL}", "fallbacks": ["fake/two"] })),
        ("/agents/teamBudget/usdPerDay", json!(7.5)),
        ("/agents/list/0/identity", json!({ "theme": "${THEME}", "name": "Ada L." })),
        ("/agents/list/0/default", Value::Null),
        ("/agents/list/1", json!({ "id": "bo", "budget": { "usdPerDay": 3 }, "model": "fake/two", "default": true })),
        ("/tools/agentToAgent/edges", json!([{ "from": "ada", "to": "bo" }])),
    ];
    for (key, value) in expected {
        assert_eq!(written(&stack, key), value, "{key}");
    }
    assert!(stack.read(FILE).contains("// She leads.") && stack.read(FILE).contains("sk-written-in-the-file"));
    stack.say("bo", "hello").await;
    assert_eq!(stack.model.last_request().model, "two");

    let page = operator.page("/settings/budgets").await;
    assert_eq!(operator.send(&page, "/settings/budgets", &[("team", "-1")]).await.status(), 422);
    operator.configure("/agents/settings?agent=ada", &[("to.bo", "")]).await;
    assert_eq!(written(&stack, "/tools/agentToAgent/edges"), json!([]));
}

#[tokio::test]
async fn an_agent_is_added_given_tools_and_removed() {
    let (stack, operator) = team().await;
    let review = operator.review("/agents/new", &[("id", "cy"), ("name", "Cy"), ("from", "ada")]).await;
    assert!(operator.accept(&review, "/settings/apply", "").await.contains("SOUL.md"));
    assert!(operator.review("/agents/new", &[("id", "Not An Id")]).await.contains("notice bad"));

    operator.configure("/agents/tools?agent=cy", &[("tool.write", "red"), ("tool.memory_write", "off")]).await;
    stack.model.script([Reply::call("write", json!({ "path": "a.md", "content": "a" })), Reply::text("Asked.")]);
    stack.say("cy", "write it").await;
    let tools = stack.model.last_request().tools;
    assert!(tools.contains(&"write".to_owned()) && !tools.contains(&"memory_write".to_owned()), "{tools:?}");
    assert!(operator.page("/inbox").await.contains("a.md") && !stack.path("workspaces/cy/a.md").exists());

    // `edit` takes the tier of `write` unless it has its own.
    operator.configure("/agents/tools?agent=cy", &[("tool.write", "green"), ("tool.edit", "red")]).await;
    assert_eq!(written(&stack, "/agents/list/2/tools/tiers"), json!({ "write": "green", "edit": "red" }));

    operator.configure("/agents/tools?agent=ada", &[("tool.web_fetch", "off")]).await;
    assert_eq!(written(&stack, "/agents/list/0/tools/deny"), json!(["web_fetch"]));
    operator.configure("/agents/tools?agent=ada", &[("tool.web_fetch", "green")]).await;
    assert_eq!(written(&stack, "/agents/list/0/tools"), json!({ "alsoAllow": ["group:web", "sessions_send"] }));

    operator.configure("/agents/settings?agent=cy", &[("choice", "remove")]).await;
    assert!(!stack.read(FILE).contains("\"cy\""));
    assert_eq!(operator.status("/agents/settings?agent=cy").await, 404);
}

#[tokio::test]
async fn the_configs_text_keeps_its_secrets_and_neither_an_error_nor_a_stale_review_is_applied() {
    let (stack, operator) = team().await;
    let page = operator.page("/settings/text").await;
    let text = untouched(&page, "/settings/text").remove("text").unwrap();
    let broken = operator.review("/settings/text", &[("text", &text.replace("default: true", "defualt: true"))]).await;
    assert!(broken.contains("defualt") && !broken.contains("/settings/apply"), "{broken}");

    let edited = text.replace("Our team.", "Our fine team.");
    let review = operator.review("/settings/text", &[("text", &edited)]).await;
    operator.configure("/settings/budgets", &[("team", "5")]).await;
    assert_eq!(operator.send(&review, "/settings/apply", &[]).await.status(), 422);
    assert!(stack.read(FILE).contains("teamBudget"));

    let again = operator.send(&page, "/settings/text", &[("text", &edited)]).await.text().await.unwrap();
    assert!(again.contains("changed elsewhere") && again.contains("teamBudget"), "{again}");
    operator.accept(&again, "/settings/apply", "").await;
    assert_eq!(stack.read(FILE), TEAM.replace("Our team.", "Our fine team."));
}

#[tokio::test]
async fn a_key_is_written_used_and_never_shown_and_until_then_the_overview_says_so() {
    let stack =
        Stack::with(json!({ "models": { "providers": { "fake": { "apiKey": "${FAKE_KEY}" } } } })).start().await;
    let operator = Visitor::operator(&stack).await;
    let overview = operator.page("/").await;
    assert!(overview.contains("notice bad") && overview.contains("href=\"/setup\""), "{overview}");
    assert!(operator.page("/settings/keys").await.contains(">missing<"));

    assert_eq!(operator.post("/settings/keys", &[("name", "FAKE_KEY"), ("value", " ")]).await.status(), 422);
    operator.change("/settings/keys", &[("name", "FAKE_KEY"), ("value", "sk-pasted-just-now")]).await;
    stack.say("ada", "hello").await;
    assert_eq!(stack.model.last_request().key(), "sk-pasted-just-now");
    let pages = operator.every_page().await;
    assert!(pages.values().all(|page| !page.contains("sk-pasted")) && !pages["/"].contains("notice bad"));

    let question = operator.review("/settings/keys", &[("choice", "ask")]).await;
    assert!(stack.read(".env").contains("sk-pasted"));
    operator.accept(&question, "/settings/keys", "remove").await;
    assert!(!stack.read(".env").contains("sk-pasted"));
}

#[tokio::test]
async fn on_each_platform_a_room_is_added_from_an_unheard_message_and_a_bot_is_opened_rebound_and_removed() {
    for platform in Platform::ALL {
        let chat = FakeChat::start(platform, &["ada", "bo"]).await;
        let channels =
            chat.channels_with(json!({ "dmPolicy": "pairing" }), &[(ROOM, json!({ "requireMention": true }))]);
        let agents = json!({ "list": [{ "id": "ada", "default": true }, { "id": "bo" }] });
        let config = json!({ "agents": agents, "channels": channels, "bindings": chat.bindings() });
        let stack = Stack::with(config).start().await;
        let (operator, name) = (Visitor::operator(&stack).await, platform.name());
        chat.connected().await;
        stack.model.respond(|request| Reply::text(format!("heard {}", request.last_user_text())));

        chat.say("jay", "anyone here?").room("elsewhere").mention("ada").send();
        operator.page_with("/settings/rooms", "got no answer").await;
        assert!(operator.configure("/settings/rooms", &[]).await.contains("handled differently"));
        chat.say("jay", "and now?").room("elsewhere").mention("ada").send();
        chat.wait_post(|post| post.text.contains("and now?")).await;

        let rooms = super::links(&operator.page("/settings/rooms").await);
        let room = rooms.iter().find(|it| it.ends_with(&chat.room_id("elsewhere"))).unwrap();
        assert!(operator.review(room, &[]).await.contains("You have changed nothing."));
        operator.configure(room, &[("enabled", "")]).await;
        chat.say("jay", "still?").room("elsewhere").mention("ada").send();
        operator.page_with("/messages", "The room is off").await;
        operator.configure(room, &[("choice", "remove")]).await;
        assert!(!stack.read(FILE).contains(&chat.room_id("elsewhere")));

        let bot = link(&operator.page("/settings/bots").await, &format!("/settings/bot?bot={name}%3Aada"));
        assert!(operator.review(&bot, &[]).await.contains("You have changed nothing."));
        operator.configure(&bot, &[("dmPolicy", "open"), ("agent", "bo")]).await;
        chat.say("stranger", "in private").dm("ada").send();
        operator.page_with("/messages?agent=bo", "in private").await;
        operator.configure(&bot, &[("enabled", "")]).await;
        let accounts = written(&stack, &format!("/channels/{name}/accounts"));
        assert_eq!((&accounts["ada"]["enabled"], &accounts["bo"]["dmPolicy"]), (&json!(false), &Value::Null));

        operator.configure(&bot, &[("choice", "remove")]).await;
        operator.configure(&format!("/settings/bot?bot={name}:bo"), &[("choice", "remove")]).await;
        assert_eq!((written(&stack, "/channels"), written(&stack, "/bindings")), (json!({}), json!([])));
    }
}
