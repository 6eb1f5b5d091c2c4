//! Members, points and stories, from a shell and over gRPC.

use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::guild_service_client::GuildServiceClient;
use guildhall_proto::workflow::{ActRequest, GuildAction, ListLedgerRequest, ListMembersRequest, SubmitRequest};
use tonic::Code;

use super::*;

#[tokio::test]
async fn a_members_token_acts_as_that_member_and_sees_no_others_private_fields() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    hall.guild(&["adjust", "bob", "40", "a prize"]).await.ok();
    let token = hall.cli(&["token", "create", "ann", "--role", "member"]).await.ok().stdout;
    let mut ann = GuildServiceClient::new(hall.channel_as("workflow", token.trim()));

    let request = SubmitRequest { request_id: "once".into(), text: ENGLISH.into(), ..Default::default() };
    for _ in 0..2 {
        let submission = ann.submit(request.clone()).await.unwrap().into_inner().submission.unwrap();
        assert_eq!((submission.id.as_str(), submission.author.as_str()), (FIRST, "ann"));
    }
    let members = ann.list_members(ListMembersRequest {}).await.unwrap().into_inner().members;
    assert_eq!(members.iter().flat_map(|member| &member.accounts).collect::<Vec<_>>(), ["api:ann"]);
    assert_eq!((members[0].earned, members[0].balance), (40, 0));
    assert_eq!(ann.list_ledger(ListLedgerRequest::default()).await.unwrap().into_inner().rows, []);
    let action = Some(GuildAction { kind: Some(Action::Report(true)) });
    for (as_member, agent_id, code) in [
        ("bob", "", Code::PermissionDenied),
        ("", "mother", Code::PermissionDenied),
        ("", "", Code::FailedPrecondition),
    ] {
        let request = ActRequest {
            as_member: as_member.into(),
            agent_id: agent_id.into(),
            action: action.clone(),
            ..Default::default()
        };
        assert_eq!(ann.act(request).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn spending_at_once_through_two_replicas_cannot_overdraw() {
    let hall = Hall::without_chat(template(json!({"rewards": {"shop": {"mug": 30}}}), json!({}))).await;
    let second = hall.spare_address();
    let _replica = hall.background(&mut hall.command(&["serve", "workflow", "--listen", &second]));
    let through_second = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::from(hall.command(arguments));
        command.env("GUILDHALL_WORKFLOW_ADDR", &second).output().await.unwrap().status.success()
    };
    eventually("the replica", async || through_second(&["guild", "members"]).await).await;
    hall.guild(&["adjust", "ann", "100", "a prize"]).await.ok();

    let redeem = ["guild", "redeem", "mug", "--as", "ann"];
    let tries = (0..10)
        .map(async |n| if n % 2 == 0 { hall.cli(&redeem).await.code == 0 } else { through_second(&redeem).await });
    assert_eq!(futures::future::join_all(tries).await.into_iter().filter(|&bought| bought).count(), 3);
    assert_eq!(hall.balance("ann").await, 10);
}

#[tokio::test]
async fn an_export_runs_no_formula_in_a_spreadsheet() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    hall.guild(&["member", "zoe", "--name", "=HYPERLINK(\"x\")", "--referrer", "ann"]).await.ok();
    hall.guild(&["adjust", "ann", "-5", "@SUM(A1), 벌점"]).await.ok();
    assert!(hall.guild(&["export", "members"]).await.stdout.contains(r#""zoe","'=HYPERLINK(""x"")""#));
    let ledger = hall.guild(&["export", "ledger"]).await.stdout;
    assert!(
        ledger.starts_with('\u{feff}') && ledger.contains(r#""ann",-5,45,"adjustment","'@SUM(A1), 벌점""#),
        "{ledger}"
    );
    assert_eq!(
        hall.guild(&["leaderboard", "--json"]).await.json()[0],
        json!({"rank": 1, "id": "ann", "name": "ann", "earned": 45})
    );
}

#[tokio::test]
async fn a_story_has_no_score_and_its_own_folder_and_reward() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    let story = "---\ntitle: The Lamp\npersona: Moth\n---\nIt was night, and the lamp was on.\n";
    assert!(hall.submit("ann", story, &["--fiction"]).await.stderr.contains("/persona register"));
    hall.guild(&["persona", "Moth", "--as", "ann"]).await.ok();
    assert_eq!(hall.submit("ann", story, &["--fiction", "--json"]).await.ok().json()["total"], Value::Null);
    for (reviewer, mark) in [("bob", "80"), ("cat", "90")] {
        hall.guild(&["review", FIRST, "approve", "--consistency", mark, "--as", reviewer]).await.ok();
    }
    hall.guild(&["approve", FIRST]).await.ok();
    hall.until_stage(FIRST, "published").await;
    assert_eq!(
        (hall.published("fiction/en/the-lamp/index.md").as_str(), hall.balance("ann").await),
        (story, json!(130))
    );
}

#[tokio::test]
async fn a_missing_field_returns_an_article_whatever_its_score() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    let returned = hall.submit("ann", &KOREAN.replace("readTime: 4분\n", ""), &[]).await;
    assert!(returned.code == 1 && returned.stdout.contains("프런트매터에 `readTime`"), "{returned:?}");
    let mended = hall.submit("ann", KOREAN, &["--json"]).await.ok().json();
    assert_eq!([&mended["id"], &mended["stage"]], [FIRST, "in_review"]);
}

#[tokio::test]
async fn wording_thresholds_and_rewards_reload() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    hall.write("wording.json5", "{ report: { en: 'Hear ye: {total}' } }");
    hall.write("rubric.json5", "{ verdicts: { review: 80, fastTrack: 85 } }");
    hall.write(
        "guildhall.json5",
        hall.read("guildhall.json5")
            .replace("\"publication\": 100", "\"publication\": 10")
            .replace("claude-max-month", "mug"),
    );
    eventually("the new config", async || hall.guild(&["redeem", "x", "--as", "ann"]).await.stderr.contains("mug"))
        .await;
    assert!(hall.submit("ann", ENGLISH, &[]).await.ok().stdout.starts_with("Hear ye: 85"));
    hall.approve(FIRST).await;
    assert_eq!(hall.until_stage(FIRST, "published").await["reviewers"], json!(["bob"]));
    assert_eq!(hall.balance("ann").await, 10 + 3 * 5);

    hall.write("wording.json5", "{ reprot: {} }");
    assert!(hall.guild(&["wording"]).await.stderr.contains("did you mean `report`"));
    assert!(hall.guild(&["status", FIRST]).await.stdout.contains("Hear ye: 85"));
}

#[tokio::test]
async fn a_forgotten_member_takes_their_submissions_and_name_along_and_others_work_goes_on() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    hall.submit("ann", ENGLISH, &[]).await.ok();
    let leaver = hall.status(FIRST).await["reviewers"][0].as_str().unwrap().to_owned();
    hall.submit(&leaver, &variant("of-the-leaver"), &[]).await.ok();
    hall.guild(&["adjust", &leaver, "40", "a prize"]).await.ok();

    let said = hall.cli(&["memory", "forget", &format!("api:{leaver}")]).await.ok().stdout;
    assert!(said.contains("The guild") && said.contains("1 submission"), "{said}");
    assert_ne!(hall.guild(&["status", "SUB-002"]).await.code, 0);
    let word = regex::Regex::new(&format!(r"\b{leaver}\b")).unwrap();
    for command in [&["guild", "members"][..], &["guild", "points"], &["guild", "status", FIRST], &["audit", "export"]]
    {
        let shown = hall.cli(&[command, &["--json"]].concat()).await.ok().stdout;
        assert!(!word.is_match(&shown), "{command:?}: {shown}");
    }
    hall.until(FIRST, |status| !status["reviewers"].to_string().contains("forgotten")).await;
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;
}
