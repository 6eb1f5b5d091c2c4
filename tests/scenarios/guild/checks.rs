//! Dead links, near-copies and slug clashes: who is shown them, and what follows.

use axum::extract::Path;
use axum::http::StatusCode;
use guildhall_tests::platforms::Platform;
use guildhall_tests::{Reply, key};
use redis::AsyncCommands;
use tokio::sync::watch;

use super::chat::{open_with, parsed, post_with};
use super::models::approving;
use super::*;

const FAST: &str = "{ verdicts: { fastTrack: 75 } }";

fn checking_links() -> Value {
    json!({"submissions": {"secondOpinion": false, "checkLinks": true}, "approval": {"countersign": false}})
}

/// A site whose `/N` answers with the status N, while the sender says true.
async fn site() -> (String, watch::Sender<bool>) {
    let (is_open, gate) = watch::channel(true);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |Path(status): Path<u16>| {
        let mut gate = gate.clone();
        async move {
            gate.wait_for(|is_open| *is_open).await.ok();
            StatusCode::from_u16(status).unwrap()
        }
    };
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/{status}", axum::routing::get(answer))).into_future(),
    );
    (address, is_open)
}

fn linking(article: &str, site: &str, statuses: &[u16]) -> String {
    citing_books(article, &statuses.iter().map(|status| format!("[{status}]({site}/{status}) ")).collect::<String>())
}

#[tokio::test]
async fn dead_links_reach_the_author_the_reviewers_and_the_approvers_and_end_the_fast_track() {
    let (site, _open) = site().await;
    let (hall, chat) = open_with(Platform::Discord, checking_links()).await;
    hall.write("rubric.json5", FAST);
    chat.say("ann", "SUBMIT:").file("a.md", linking(ENGLISH, &site, &[200, 404, 410, 403, 503])).send();
    let found = post_with(&chat, "What the checks found").await;
    assert!(found.text.contains("Dead links: 2") && found.text.contains("/404") && !found.text.contains("/200"));
    assert!(found.text.contains("may be fine: 2") && found.markup.contains(&chat.user_id("bob")), "{found:?}");
    post_with(&chat, "is off the fast track").await;
    let second = chat.wait_post(|post| post.markup.contains(&chat.user_id("cat")) && !post.buttons.is_empty()).await;
    assert!(second.text.contains("(HTTP 410)"), "{second:?}");
    eventually("the bot's lines", async || parsed(&chat, "GUILD_FINDING: ").len() == 2).await;

    hall.pass_review(FIRST).await;
    let status = hall.until_stage(FIRST, "awaiting_countersign").await;
    let states: Vec<_> = status["links"].as_array().unwrap().iter().map(|link| link["state"].clone()).collect();
    assert_eq!(states, ["broken", "broken", "unknown", "unknown"]);
    assert!(hall.model.requests()[0].last_user_text().contains("| dead links: 2 | links that could not be checked: 2"));
    let asked = chat.wait_post(|post| post.dm_with.is_some() && post.text.contains("countersign")).await;
    assert!(asked.text.contains("Dead links: 2"), "{asked:?}");
    hall.until_audited(&["fast_track_ended"]).await;
}

#[tokio::test]
async fn the_fast_track_waits_for_its_links_holds_up_nothing_else_and_survives_unchecked_ones() {
    let (site, is_open) = site().await;
    let hall = Hall::without_chat(template(checking_links(), allowing_loopback())).await;
    hall.write("rubric.json5", FAST);
    hall.model.respond(approving);
    is_open.send_replace(false);
    // The guard lets 127.0.0.1 through by that name alone.
    let guarded = format!("\nAnd [this]({}/200).\n", site.replace("127.0.0.1", "localhost"));
    hall.submit("ann", &(linking(ENGLISH, &site, &[200, 429]) + &guarded), &[]).await.ok();
    hall.pass_review(FIRST).await;

    hall.submit("bob", &citing_books(&KOREAN.replace("slug: deliver", "slug: send"), "끝."), &[]).await.ok();
    hall.pass_review("SUB-002").await;
    hall.until_stage("SUB-002", "published").await;
    assert_eq!(hall.status(FIRST).await["stage"], "in_review");
    assert!(hall.guild(&["report"]).await.stdout.contains("waits for the check of its links"));

    is_open.send_replace(true);
    let status = hall.until_stage(FIRST, "published").await;
    assert_eq!(
        json!([status["reviewers"], status["links"][0]["state"], status["links"][1]["state"]]),
        json!([["bob"], "unknown", "refused"])
    );
}

#[tokio::test]
async fn a_near_copy_is_shown_needs_a_person_and_is_forgotten_with_its_source() {
    let hall = Hall::without_chat(template(json!({"approval": {"countersign": false}}), json!({}))).await;
    hall.write("rubric.json5", FAST);
    hall.model.respond(approving);
    assert_eq!(hall.submit("ann", KOREAN, &["--json"]).await.ok().json()["nearCopies"], json!([]));
    // As if an earlier version had stored it.
    let () = hall.redis.connection().await.del(key("guild:samples")).await.unwrap();

    let copy = KOREAN.replace("slug: deliver", "slug: send").replace("차라리", "오히려");
    let told = hall.submit("eve", &copy, &[]).await.ok().stdout;
    assert!(told.contains("유사한 글: ann 님의 SUB-001") && told.contains("패스트트랙에서 제외"), "{told}");
    assert_eq!(hall.status("SUB-002").await["reviewers"].as_array().unwrap().len(), 2);
    hall.pass_review("SUB-002").await;
    hall.until_stage("SUB-002", "awaiting_countersign").await;
    assert!(hall.model.requests()[0].last_user_text().contains("| near-copy of SUB-001 ("));

    let revised =
        hall.submit("ann", &format!("{KOREAN}\n한 줄 더.\n"), &["--resubmit", FIRST, "--json"]).await.ok().json();
    assert_eq!(json!([revised["nearCopies"], revised["reviewers"]]), json!([[], ["bob"]]));

    hall.cli(&["memory", "forget", "api:ann"]).await.ok();
    assert_eq!(hall.status("SUB-002").await["nearCopies"][0]["author"], "(forgotten)");
    let sampled: Vec<String> = hall.redis.connection().await.hkeys(key("guild:samples")).await.unwrap();
    assert_eq!(sampled, ["SUB-002"]);
}

#[tokio::test]
async fn a_clash_with_the_repository_is_refused_at_once() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    commit_by_hand(&hall, PATH, "Written long ago");
    let refused = hall.submit("ann", ENGLISH, &[]).await;
    assert!(refused.code == 1 && refused.stderr.contains(&format!("/admin adopt ann {PATH}")), "{refused:?}");
    assert_eq!(hall.guild(&["status", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn a_repository_that_fails_once_is_asked_again_and_one_that_stays_down_is_named() {
    let builder = template(json!({"publish": {"repository": "git@site.invalid:site.git"}}), json!({}));
    let home = builder.site.path("").display().to_string();
    // Stands in for ssh. Git's own probe of it has `-G`.
    let fail = "case $1 in -G) exit;; esac; [ -e down ] && exit 255; rm once 2>/dev/null && exit 255";
    script(&builder.site, "bin/ssh", &format!("cd '{home}'; {fail}; for last; do :; done; exec sh -c \"$last\""));
    let hall = Hall::without_chat(builder.env("PATH", &format!("{home}/bin:{}", std::env::var("PATH").unwrap()))).await;
    hall.model.respond(|_| Reply::text("Noted."));
    commit_by_hand(&hall, PATH, "Written long ago");
    hall.write("once", "");
    hall.submit("ann", ENGLISH, &[]).await.ok();
    assert!(hall.until_stage(FIRST, "returned").await["history"].to_string().contains(PATH));

    hall.write("down", "");
    hall.submit("bob", &variant("other"), &[]).await.ok();
    let status = hall.until("SUB-002", |status| status["history"].to_string().contains("path_unchecked")).await;
    assert_eq!(status["stage"], "in_review");
}

#[tokio::test]
async fn each_field_rule_has_a_setting_and_toml_is_taken_from_chat() {
    let rules = json!({"secondOpinion": false, "requiredFields": [], "maxTags": 2, "maxExcerptCharacters": 40, "maxSlugCharacters": 10});
    let (hall, chat) = open_with(Platform::Discord, json!({"submissions": rules})).await;
    let told = hall.submit("ann", ENGLISH, &[]).await.stdout;
    for problem in ["`tags` may have at most 2", "at most 40 characters", "hyphens, up to 10"] {
        assert!(told.contains(problem), "{told}");
    }
    chat.say("bob", "```\n+++\ntitle = 'Bees'\n+++\n# Bees\nThey are busy.\n```").send();
    assert_eq!(hall.until_stage("SUB-002", "returned").await["title"], "Bees");
}
