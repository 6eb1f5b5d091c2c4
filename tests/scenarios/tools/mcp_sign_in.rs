//! Signing in to an MCP server with OAuth.

use std::os::unix::fs::PermissionsExt;

use futures::future::join_all;
use guildhall_proto::common::ToolStatus::{Failed, Ok};
use guildhall_proto::tools::mcp_service_client::McpServiceClient;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_proto::tools::{FinishSignInRequest, InvokeRequest};
use guildhall_tests::{Reply, Site, Stack, StackBuilder, Value, eventually, http, http_builder, json};

use super::mcp::HttpServer;
use super::{Expect, call, can_confine, full, told};

const REMEDY: &str = "guildhall mcp login crm";

fn team(server: &HttpServer, oauth: Value) -> StackBuilder {
    let crm = json!({"url": server.url("/mcp"), "oauth": oauth});
    Stack::with(full(json!({"mcp": {"crm": crm}, "tiers": {"crm__*": "green", "exec": "green"}})))
}

async fn control(server: &HttpServer, order: &str) -> Value {
    http().get(server.url(&format!("/control/{order}"))).send().await.unwrap().json().await.unwrap()
}

/// The address that a browser on another machine is left at.
async fn redirect_of(page: &str) -> String {
    let browser = http_builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    browser.get(page).send().await.unwrap().headers()["location"].to_str().unwrap().to_owned()
}

async fn redirected_url(stack: &Stack) -> String {
    let begun = stack.cli(&["mcp", "login", "crm", "--no-wait", "--json"]).await.ok().json();
    redirect_of(begun["url"].as_str().unwrap()).await
}

async fn sign_in(stack: &Stack) {
    stack.cli(&["mcp", "login", "crm", "--redirect", &redirected_url(stack).await]).await.ok();
}

/// The page that a waiting `mcp login` has printed.
async fn printed_page(stack: &Stack) -> String {
    eventually("the link", async || stack.logs().lines().find(|it| it.contains("/authorize?")).map(String::from)).await
}

async fn assert_wants_a_sign_in(stack: &Stack) {
    let listed = stack.cli(&["tools", "ada"]).await;
    assert!(
        listed.code == 1 && listed.stdout.contains(REMEDY) && !listed.stdout.contains("crm__"),
        "{}",
        listed.stdout
    );
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_browser_signs_the_team_in_and_nothing_shows_the_tokens_and_logout_revokes_them() {
    let (server, ports) = (HttpServer::start("guarded_server.py", &[], &[]).await, Site::new());
    let stack = team(&server, json!({"redirectUrl": format!("http://{}/back", ports.spare_address())})).start().await;
    assert_wants_a_sign_in(&stack).await;
    stack.model.script([Reply::text("hi")]);
    stack.say("ada", "hi").await;
    assert!(stack.model.last_request().system.contains(REMEDY));

    let login = stack.background(&mut stack.command(&["mcp", "login", "crm"]));
    let page = printed_page(&stack).await;
    assert!(page.contains("code_challenge_method=S256"), "{page}");
    assert!(http().get(page).send().await.unwrap().text().await.unwrap().starts_with("Signed in"));
    assert_eq!(login.exit_code().await, Some(0));
    let results = told(&stack, None, &[("crm__whoami", json!({}))]).await;
    assert!(results[0].contains("called with [redacted]"), "{results:?}");
    assert!(!stack.model.last_request().system.contains(REMEDY));

    let file = stack.path("data/sign-ins/crm.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    if can_confine(&stack).await {
        call(&stack, "exec", json!({"command": format!("cat {}", file.display())})).await.is(Failed, "");
    }
    stack.write("workspaces/ada/copy.json", stack.read("data/sign-ins/crm.json"));
    let copy = call(&stack, "read", json!({"path": "copy.json"})).await;
    let is_audited =
        async || Some(stack.cli(&["audit", "list", "--json"]).await.stdout).filter(|it| it.contains("login"));
    let shown = [copy.is(Ok, "[redacted]"), &eventually("the audit entry", is_audited).await, &stack.logs()].concat();
    let tokens = control(&server, "show").await["tokens"].as_array().unwrap().clone();
    assert!(tokens.len() == 2 && tokens.iter().all(|token| !shown.contains(token.as_str().unwrap())));

    assert_eq!(stack.cli(&["mcp", "logout", "crm", "--json"]).await.ok().json()["revoked"], true);
    assert!(control(&server, "show").await["tokens"] == json!([]) && !file.exists());
    assert_wants_a_sign_in(&stack).await;
    assert!(stack.cli(&["mcp", "logout", "crm"]).await.ok().stdout.contains("was not signed in"));
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_configured_client_signs_in_with_a_pasted_address_after_a_wrong_one() {
    let back = "https://example.invalid/back";
    let server = HttpServer::start("guarded_server.py", &[], &[back]).await;
    let refused = team(&server, json!({})).start().await.cli(&["mcp", "login", "crm"]).await;
    assert!(refused.code == 1 && refused.stderr.contains("oauth.clientId"), "{}", refused.stderr);

    let oauth = json!({"clientId": "known", "clientSecret": "${CRM_SECRET}", "redirectUrl": back});
    let stack = team(&server, oauth).env("CRM_SECRET", "secret-of-the-client").start().await;
    let (pasted, mut keyboard) = std::io::pipe().unwrap();
    let login = stack.background(stack.command(&["mcp", "login", "crm"]).stdin(pasted));
    let address = redirect_of(&printed_page(&stack).await).await;
    std::io::Write::write_all(&mut keyboard, format!("abc\n{back}?code=a&state=b\n{address}\n").as_bytes()).unwrap();
    assert_eq!(login.exit_code().await, Some(0));
    assert!(stack.logs().contains("not the whole address") && stack.logs().contains("another sign-in"));
    control(&server, "end-access").await;
    call(&stack, "crm__whoami", json!({})).await.is(Ok, "called with");
    assert_eq!(stack.cli(&["mcp", "login", "crm", "--redirect", &address]).await.code, 1);
    assert_eq!(stack.cli(&["mcp", "logout", "crm", "--json"]).await.ok().json()["revoked"], true);
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn replicas_renew_a_token_once_between_them_and_a_revoked_sign_in_is_named() {
    let server = HttpServer::start("guarded_server.py", &[], &[]).await;
    let stack = team(&server, json!({})).split().start().await;
    let (_replica, other) = stack.replica_with_channel("tools", None).await;
    control(&server, "short-life").await;
    let request = FinishSignInRequest { server: "crm".into(), redirected_url: redirected_url(&stack).await };
    McpServiceClient::new(other.clone()).finish_sign_in(request).await.unwrap();

    let on_both = async || {
        let calls = [stack.channel("tools"), other.clone()].into_iter().cycle().take(8).map(async |channel| {
            let [agent_id, tool, arguments_json] = ["ada", "crm__whoami", "{}"].map(String::from);
            let request = InvokeRequest { agent_id, tool, arguments_json, ..InvokeRequest::default() };
            ToolsServiceClient::new(channel).invoke(request).await.unwrap().into_inner().result.unwrap()
        });
        join_all(calls).await
    };
    // The first token is old by its own date, and the second is refused before its date.
    for renewals in [1, 2] {
        for result in on_both().await {
            result.is(Ok, "called with [redacted]");
        }
        assert_eq!(control(&server, "end-access").await["renewals"], renewals);
    }
    control(&server, "end-all").await;
    for result in on_both().await {
        result.is(Failed, REMEDY);
    }
    assert_wants_a_sign_in(&stack).await;
    sign_in(&stack).await;
    call(&stack, "crm__whoami", json!({})).await.is(Ok, "called with");
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_missing_scope_is_named_and_a_token_does_not_follow_a_changed_address() {
    let server = HttpServer::start("guarded_server.py", &[], &[]).await;
    let stack = team(&server, json!({"scope": "other"})).start().await;
    sign_in(&stack).await;
    let listed = stack.cli(&["tools", "ada"]).await.stdout;
    assert!(listed.contains("with the scope \"notes\""), "{listed}");

    let moved = super::Server::start(|_| super::response(401, ("content-type", "text/plain"), "no")).await;
    stack.write("guildhall.json5", stack.read("guildhall.json5").replace(&server.url("/mcp"), &moved.url("/mcp")));
    eventually("the new address to be dialled", async || !moved.seen().is_empty()).await;
    assert_wants_a_sign_in(&stack).await;
    assert!(moved.seen().iter().all(|request| !request.headers.contains_key("authorization")));
}

#[tokio::test]
async fn only_a_server_with_an_address_can_be_signed_in_to() {
    let stack = Stack::with(full(json!({"mcp": {"local": {"command": "no-such-server"}}}))).start().await;
    for (action, name, saying) in [
        ("login", "locol", "did you mean local?"),
        ("logout", "../x", "has no server"),
        ("login", "local", "is a command"),
    ] {
        let refused = stack.cli(&["mcp", action, name]).await;
        assert!(refused.code == 1 && refused.stderr.contains(saying), "{}", refused.stderr);
    }
}
