//! Saving the file.

use guildhall_proto::gateway::GetStatusRequest;
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{ConfigRefusal, GetConfigStatusRequest};
use guildhall_tests::{Gate, ROLES, Reply, Stack, eventually, json};
use rustix::process::Signal;

use super::{CONFIG, TEAM, serving, until_serving};

const NAME: &str = "agents.list.ada.name";

fn named(name: &str) -> String {
    TEAM.replace("\"Ada\"", &format!("{name:?}"))
}

async fn refusal(stack: &Stack) -> Option<ConfigRefusal> {
    let mut router = ConfigServiceClient::new(stack.channel("router"));
    router.get_config_status(GetConfigStatusRequest {}).await.unwrap().into_inner().refusal
}

#[tokio::test]
async fn a_save_by_write_rename_or_link_becomes_one_version_on_every_replica() {
    let stack = Stack::text(TEAM).split().start().await;
    stack.replica("router", &[]).await;

    stack.write(CONFIG, named("Written"));
    assert_eq!(until_serving(&stack, NAME, "Written").await, 2);
    std::fs::rename(stack.write("draft", named("Renamed")), stack.path(CONFIG)).unwrap();
    assert_eq!(until_serving(&stack, NAME, "Renamed").await, 3);
    std::os::unix::fs::symlink(stack.write("real", named("Linked")), stack.path("link")).unwrap();
    std::fs::rename(stack.path("link"), stack.path(CONFIG)).unwrap();
    assert_eq!(until_serving(&stack, NAME, "Linked").await, 4);

    stack.cli(&["config", "patch", "{agents: {list: {ada: {name: 'Patched'}}}}"]).await.ok();
    assert!(stack.path(CONFIG).is_symlink() && stack.read("real").contains("Patched"));
    eventually("every replica to follow", async || {
        let status = AdminServiceClient::new(stack.channel("gateway")).get_status(GetStatusRequest {}).await.unwrap();
        let following = status.get_ref().replicas.iter().filter(|replica| replica.config_version > 0);
        let versions: Vec<_> = following.map(|replica| replica.config_version).collect();
        versions.len() >= ROLES.len() && versions.iter().all(|version| *version == 5)
    })
    .await;
}

#[tokio::test]
async fn a_bad_edit_leaves_the_last_good_version_serving_through_a_restart() {
    let stack = Stack::text(TEAM).start().await;
    stack.write(CONFIG, TEAM.replace("name:", "nmae:"));
    let errors = eventually("the refusal", async || refusal(&stack).await).await.errors;
    assert_eq!(
        (errors[0].code.as_str(), errors[0].line, errors[0].fix.as_str()),
        ("unknown-key", 13, "did you mean `name`?")
    );
    let status = stack.cli(&["status"]).await;
    assert!(status.stdout.contains("nmae"), "{}", status.stdout);

    stack.process("up").stop().await;
    stack.spawn("up").await;
    assert_eq!(serving(&stack, NAME).await, json!({"version": 1, "path": NAME, "value": "Ada"}));
    stack.model.script([Reply::text("still here")]);
    assert_eq!(stack.say("ada", "hi").await.text, "still here");

    stack.write(CONFIG, named("Mended"));
    assert_eq!(until_serving(&stack, NAME, "Mended").await, 2);
    assert_eq!(refusal(&stack).await, None);
}

#[tokio::test]
async fn an_edit_that_fails_a_route_test_is_refused() {
    let test =
        "routeTests: [{ event: { channel: 'api', peer: { kind: 'direct', id: 'jay' } }, expect: 'ada' }], memory:";
    let tested = TEAM.replace("memory:", test);
    let stack = Stack::text(&tested).start().await;
    stack.write(CONFIG, tested.replace("default: true,", "").replace("id: \"bo\"", "id: \"bo\", default: true"));
    let errors = eventually("the refusal", async || refusal(&stack).await).await.errors;
    assert!(errors[0].code == "route-test" && errors[0].message.contains("bo does"), "{errors:?}");
    assert_eq!(serving(&stack, NAME).await["version"], 1);
}

#[tokio::test]
async fn a_turn_in_progress_outlives_a_signalled_reload() {
    let stack = Stack::text(TEAM).start().await;
    let gate = Gate::new();
    stack.model.script([Reply::text("done").held(&gate)]);
    let (answer, ()) = tokio::join!(stack.say("ada", "hi"), async {
        stack.model.wait_requests(1).await;
        stack.write(CONFIG, named("Signalled"));
        stack.process("up").signal(Signal::USR1);
        until_serving(&stack, NAME, "Signalled").await;
        gate.open();
    });
    assert_eq!(answer.text, "done");
}

#[tokio::test]
async fn a_key_saved_in_the_env_file_is_used_with_no_restart() {
    let config = TEAM.replace("literal-key-of-the-team", "${LAB_KEY}");
    let stack = Stack::text(&config).file(".env", "LAB_KEY=the-old-key\n").start().await;
    stack.model.respond(|_| Reply::text("hi"));
    stack.write(".env", stack.read(".env").replace("the-old-key", "the-new-key"));
    eventually("the new key", async || {
        stack.say("ada", "hi").await;
        stack.model.last_request().headers["authorization"] == "Bearer the-new-key"
    })
    .await;
    assert_eq!(stack.cli(&["config", "history", "--json"]).await.json()["versions"][0]["origin"], "env");
}

#[tokio::test]
async fn a_bad_first_config_stops_the_start_with_its_line() {
    let redis = guildhall_tests::Redis::start().await;
    let site = Stack::text(&TEAM.replace("name:", "nmae:")).env("GUILDHALL_REDIS_URL", &redis.url()).offline();
    let started = site.cli(&["serve", "router"]).await;
    assert!(started.code == 2 && started.stderr.contains(":13: unknown key `nmae`"), "{}", started.stderr);
}
