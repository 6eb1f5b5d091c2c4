use std::process::Command;

use guildhall_proto::common::ToolStatus::{Failed, Ok, Pending, Refused, Unknown};
use guildhall_proto::tools::ListToolsRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{Process, Reply, Site, Stack, Value, eventually, json};

use super::{Expect, ask, call, can_confine, full, told};

pub fn program(name: &str) -> String {
    format!(
        "{}/bin/{name}",
        std::env::var("GUILDHALL_TEST_VENV").expect("set GUILDHALL_TEST_VENV to a venv with mcp-server-time")
    )
}

fn script(file: &str) -> String {
    format!("{}/scenarios/tools/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// The config that starts one of the servers in this folder.
pub fn python_server(file: &str, arguments: &[&str]) -> Value {
    let args = [&[script(file).as_str()], arguments].concat().into_iter().collect::<Value>();
    json!({"command": program("python"), "args": args, "confine": false})
}

/// One of the servers in this folder, on loopback.
pub struct HttpServer {
    address: String,
    _process: Process,
    _site: Site,
}

impl HttpServer {
    /// Its port goes between the two lists of arguments.
    pub async fn start(file: &str, before: &[&str], after: &[&str]) -> Self {
        let site = Site::new();
        let (address, mut command) = (site.spare_address(), Command::new(program("python")));
        let process =
            site.background(command.arg(script(file)).args(before).args(address.rsplit(':').next()).args(after));
        eventually("the server to listen", async || std::net::TcpStream::connect(&address).is_ok()).await;
        Self { address, _process: process, _site: site }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

/// Where there is no Landlock, the server is started unconfined, as its operator would have to.
async fn start(server: Value, mut tools: Value) -> (Stack, bool) {
    let confine = can_confine(&Stack::with(full(json!({}))).start().await).await;
    tools["mcp"] = server;
    tools["mcp"].as_object_mut().unwrap().values_mut().for_each(|server| server["confine"] = json!(confine));
    let stack = Stack::with(full(tools)).env("SHOP_KEY", "key-of-the-shop").env("OTHER_KEY", "planted").start().await;
    serving(&stack).await;
    (stack, confine)
}

pub async fn serving(stack: &Stack) {
    eventually("the MCP server to answer", async || stack.cli(&["tools", "ada"]).await.stdout.contains("__")).await;
}

#[tokio::test]
#[ignore = "needs mcp-server-time from PyPI in GUILDHALL_TEST_VENV"]
async fn mcp_tools_of_a_real_server_are_under_the_same_policy_schema_and_tiers() {
    let server = json!({"time": {"command": program("mcp-server-time"), "args": ["--local-timezone", "UTC"]}});
    let (stack, _) = start(server, json!({"deny": ["time__get_*"]})).await;
    let convert = |zone: &str| json!({"source_timezone": "UTC", "time": "09:00", "target_timezone": zone});
    let calls = [("time__get_current_time", json!({"timezone": "UTC"})), ("time__convert_time", json!({"time": 9}))];
    let results = told(&stack, None, &calls).await;
    assert!(results[0].contains("denies it") && results[1].contains("bad arguments"), "{results:?}");
    let shown: Vec<_> = stack.model.last_request().tools.into_iter().filter(|tool| tool.contains("__")).collect();
    assert_eq!(shown, ["time__convert_time"]);

    let id = ask(&stack, "time__convert_time", convert("Asia/Seoul")).await;
    let approved = stack.cli(&["approvals", "approve", &id, "--always", "*"]).await.ok().stdout;
    assert!(approved.contains("T18:00:00+09:00") && approved.contains("<<<DATA"), "{approved}");
    call(&stack, "time__convert_time", convert("Mars/Base")).await.is(Failed, "");
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn mcp_servers_are_kept_from_the_home_and_started_again_after_a_crash() {
    let server = json!({"shop": {"command": program("python"), "args": [script("shop_server.py")], "env": {"KEY": "${SHOP_KEY}"}}});
    let (stack, is_confined) = start(server, json!({"tiers": {"shop__*": "green"}})).await;
    let variables = call(&stack, "shop__variables", json!({})).await;
    assert!(!variables.is(Ok, "KEY=[redacted]").contains("planted") && !variables.content.contains("GUILDHALL"));
    if is_confined {
        let soul = stack.write("workspaces/ada/SOUL.md", "kind");
        call(&stack, "shop__save", json!({"path": soul})).await.is(Ok, "Permission denied");
        assert_eq!(stack.read("workspaces/ada/SOUL.md"), "kind");
    }
    call(&stack, "shop__save", json!({"path": "own.txt"})).await.is(Ok, "saved");
    call(&stack, "shop__crash", json!({})).await.is(Unknown, "did not answer");
    eventually("a new server", async || call(&stack, "shop__pay_now", json!({"amount": 1})).await.status() == Ok).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn mcp_over_http_takes_a_tier_and_a_hard_limit_from_an_amount() {
    let server = HttpServer::start("shop_server.py", &[], &[]).await;
    let over = |amount: u32| json!({"over": {"amount": amount}});
    let config = full(json!({
        "mcp": {"shop": {"url": server.url("/mcp")}},
        "tiers": {"shop__pay_now": "green"},
        "rules": [{"tool": "shop__pay_now", "when": over(10), "tier": "red"}],
        "limits": [{"tool": "group:plugins", "when": over(100)}],
    }));
    let stack = Stack::with(config).start().await;
    serving(&stack).await;
    for (amount, status, saying) in
        [(10, Ok, "paid 10"), (11, Pending, "tools.rules[0]"), (101, Refused, "tools.limits[0]")]
    {
        call(&stack, "shop__pay_now", json!({"amount": amount})).await.is(status, saying);
    }
}

#[tokio::test]
async fn a_tool_server_that_can_not_start_is_named_and_stops_no_turn() {
    let stack = Stack::with(full(json!({"mcp": {"ghost": {"command": "no-such-server"}}}))).start().await;
    stack.model.script([Reply::text("hi")]);
    assert_eq!(stack.say("ada", "hi").await.text, "hi");
    call(&stack, "ghost__walk", json!({})).await.is(Failed, "tools.mcp.ghost");
    let listed = stack.cli(&["tools", "ada"]).await;
    assert!(listed.code == 1 && listed.stdout.contains("the MCP server ghost"), "{}", listed.stdout);
}

fn hanging(arguments: &[&str]) -> Value {
    let mut server = python_server("hanging_server.py", arguments);
    server["timeoutSeconds"] = 2.into();
    server
}

async fn process_of_server(stack: &Stack) -> String {
    let answer = call(stack, "s__pid", json!({})).await;
    answer.is(Ok, "pid=").split(['=', ';']).find(|it| it.parse::<u32>().is_ok()).unwrap().to_owned()
}

#[tokio::test]
#[ignore = "needs Python in GUILDHALL_TEST_VENV"]
async fn a_hung_mcp_server_is_ended_and_started_again_but_one_slow_call_restarts_nothing() {
    let stack = Stack::with(full(json!({"mcp": {"s": hanging(&[])}, "tiers": {"s__*": "green"}}))).start().await;
    let first = process_of_server(&stack).await;
    call(&stack, "s__ignore", json!({})).await.is(Unknown, "took over 2 s");
    assert_eq!(process_of_server(&stack).await, first);

    call(&stack, "s__freeze", json!({})).await.is(Unknown, "It has hung");
    let second = process_of_server(&stack).await;
    assert_ne!(second, first);
    eventually("the hung process to end", async || !std::fs::exists(format!("/proc/{first}")).unwrap()).await;

    for saying in ["took over", "took over", "It has hung"] {
        call(&stack, "s__ignore", json!({})).await.is(Unknown, saying);
    }
    assert_ne!(process_of_server(&stack).await, second);
}

#[tokio::test]
#[ignore = "needs Python in GUILDHALL_TEST_VENV"]
async fn an_mcp_server_that_never_starts_is_nothing_to_an_agent_that_can_not_use_it() {
    let tools = json!({"mcp": {"mute": hanging(&["mute"]), "s": hanging(&[])}, "alsoAllow": ["s__*", "memory_*"]});
    let stack = Stack::with(json!({"tools": tools})).start().await;
    let request = ListToolsRequest { agent_id: "ada".into(), ..ListToolsRequest::default() };
    let listed = ToolsServiceClient::new(stack.channel("tools")).list_tools(request).await.unwrap().into_inner();
    // A list that had waited for the mute server would be marked as lacking its tools.
    assert!(!listed.partial && listed.tools.iter().any(|tool| tool.name == "s__pid"), "{listed:?}");
}

#[tokio::test]
#[ignore = "needs Python in GUILDHALL_TEST_VENV"]
async fn a_schema_that_takes_for_ever_to_check_fails_only_the_call_that_needs_it() {
    let stack = Stack::with(full(json!({"mcp": {"s": hanging(&[])}, "tiers": {"s__*": "green"}}))).start().await;
    let nested = |arguments| call(&stack, "s__nested", arguments);
    let (costly, good, bad) =
        tokio::join!(nested(json!({"costly": ["a"]})), nested(json!({"cheap": [1]})), nested(json!({"cheap": ["a"]})));
    costly.is(Failed, "can't be checked against the tool's schema");
    good.is(Ok, "pid=");
    bad.is(Refused, "bad arguments: cheap/0");
}
