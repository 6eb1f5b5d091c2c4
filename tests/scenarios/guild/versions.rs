//! A text after its review: small fixes, adoption and unpublishing.

use guildhall_tests::key;
use guildhall_tests::platforms::Platform;
use redis::AsyncCommands;

use super::chat::{open, post_with};
use super::models::approving;
use super::*;

fn without_agent() -> Value {
    json!({"approval": {"agent": null}})
}

async fn publish(hall: &Hall, id: &str) {
    hall.approve(id).await;
    hall.until_stage(id, "published").await;
}

#[tokio::test]
async fn a_small_fix_of_a_published_text_needs_only_an_admin_and_small_steps_add_up() {
    let guild = json!({"approval": {"agent": null}, "submissions": {"secondOpinion": false, "monthlyCap": 2}});
    let hall = Hall::without_chat(template(guild, json!({}))).await;
    let mut text = format!("{ENGLISH}\n![Parts](parts.png)\n");
    hall.write("drafts/parts.png", "picture");
    hall.submit("ann", &text, &[]).await.ok();
    publish(&hall, FIRST).await;
    assert!(hall.submit("ann", &text, &[]).await.stderr.contains("submitted already, as SUB-001"));
    assert!(hall.submit("bob", &(text.clone() + "x"), &["--resubmit", FIRST]).await.stderr.contains("Only the author"));
    assert!(hall.submit("ann", &variant("moved"), &["--resubmit", FIRST]).await.stderr.contains("must keep its"));

    // Its visible words are the same, and its image need not come again.
    fs::remove_file(hall.path("drafts/parts.png")).unwrap();
    text = text.replace("rfc6585", "rfc6586");
    let told = hall.submit("ann", &text, &[]).await.ok().stdout;
    assert!(told.contains("is a small fix") && told.contains("rfc6585") && told.contains("rfc6586"), "{told}");
    publish(&hall, "SUB-002").await;
    assert_eq!(hall.published(PATH), text);

    let mut stages = Vec::new();
    for (id, step) in [("SUB-003", "First"), ("SUB-004", "Second"), ("SUB-005", "Third")] {
        text += &format!("\n{step}, here is one more sentence, which alone would count as a small fix of it.\n");
        let status = hall.submit("ann", &text, &["--resubmit", FIRST, "--json"]).await.ok().json();
        stages.push(status["stage"].clone());
        publish(&hall, id).await;
    }
    assert_eq!(stages, ["awaiting_approval", "awaiting_approval", "in_review"]);

    // The cap is reached, and holds back no fix. The full review has made the present text the one to compare with.
    hall.write("drafts/parts.png", "picture");
    let status = hall.submit("ann", &text.replace("Third", "Last"), &["--json"]).await.ok().json();
    assert!(status["smallFix"]["reviewed"].as_str().unwrap().starts_with("SUB-005@"));
    publish(&hall, "SUB-006").await;
    hall.write("drafts/parts.png", "another picture");
    assert!(hall.submit("ann", &text, &[]).await.stderr.contains("this month's 2 publications"));
    assert_eq!(hall.balance("ann").await, 145);
    hall.until_audited(&["small_fix"]).await;

    hall.cli(&["memory", "forget", "api:ann"]).await.ok();
    let keys: Vec<String> = hall.redis.connection().await.keys(key("guild:*")).await.unwrap();
    assert!(!keys.iter().any(|key| [":text:", ":reviewed:", ":samples"].iter().any(|it| key.contains(it))), "{keys:?}");
}

#[tokio::test]
async fn a_small_fix_after_review_keeps_the_verdicts_and_only_a_person_approves_it() {
    let hall = Hall::without_chat(template(json!({"approval": {"countersign": false}}), json!({}))).await;
    hall.model.respond(|_| guildhall_tests::Reply::text("I leave it to an admin."));
    hall.submit("ann", KOREAN, &[]).await.ok();
    hall.pass_review(FIRST).await;
    hall.model.wait_requests(1).await;
    let (old, mended) = (hall.status(FIRST).await["reference"].clone(), KOREAN.replace("차라리", "오히려"));
    let status = hall.submit("ann", &mended, &["--resubmit", FIRST, "--json"]).await.ok().json();
    assert_eq!(json!([status["stage"], status["reviews"][1]["verdict"]]), json!(["awaiting_approval", "approve"]));
    assert!(hall.guild(&["approve", old.as_str().unwrap()]).await.stderr.contains("not for the present text"));

    hall.model.respond(approving);
    hall.say("mother", &format!("[발행 승인 요청] {} | x", status["reference"].as_str().unwrap())).await;
    assert_eq!(hall.status(FIRST).await["stage"], "awaiting_countersign");

    let grown = |words: &str| format!("{mended}\n{}\n", words.repeat(12));
    let resubmit = async |text: String| hall.submit("ann", &text, &["--resubmit", FIRST, "--json"]).await.ok().json();
    assert_eq!(resubmit(grown("한 줄을 더했다. ")).await["stage"], "awaiting_approval");
    let mut redis = hall.redis.connection().await;
    assert_eq!(redis.get::<_, String>(key("guild:reviewed:SUB-001")).await.unwrap(), KOREAN);
    let status = resubmit(grown("한 줄을 더했다. ") + &"또 한 줄을 더했다. ".repeat(10)).await;
    assert_eq!(
        json!([status["stage"], status["reviews"][0]["verdict"], status["smallFix"]]),
        json!(["in_review", null, null])
    );
}

#[tokio::test]
async fn an_old_article_is_adopted_where_it_lies_and_mended_whatever_its_score() {
    const OLD: &str = "columns/2025/꿀벌.md";
    let hall = Hall::without_chat(template(without_agent(), json!({}))).await;
    let text = format!(
        "---\ntitle: 꿀벌의 여름\n---\n{}\n![벌](bee.png) ![로고](../logo.svg)\n",
        "꿀벌은 여름에 바쁘다. ".repeat(20)
    );
    commit_by_hand(&hall, OLD, &text);
    commit_by_hand(&hall, "columns/2025/bee.png", "picture");
    let refusal = async |arguments: &[&str]| hall.guild(arguments).await.stderr;
    assert!(refusal(&["adopt", "ann", OLD, "--as", "ann"]).await.contains("Only an admin"));
    assert!(refusal(&["adopt", "zoe", OLD]).await.contains("no member zoe"));
    for path in ["columns", "columns/2025/bee.png", "../x.md"] {
        assert!(refusal(&["adopt", "ann", path]).await.contains("no Markdown file"), "{path}");
    }
    hall.guild(&["adopt", "ann", OLD]).await.ok();
    assert!(refusal(&["adopt", "bob", OLD]).await.contains("already belongs to SUB-001"));
    assert_eq!(hall.guild(&["status", FIRST, "--text"]).await.stdout, text);

    hall.write("drafts/bee.png", "picture");
    let mended = text.replacen("바쁘다", "바쁩니다", 1);
    hall.submit("ann", &mended, &["--resubmit", FIRST]).await.ok();
    publish(&hall, "SUB-002").await;
    assert_eq!((hall.published(OLD), hall.balance("ann").await), (mended.clone(), json!(0)));
    let rewritten =
        hall.submit("ann", &(mended + &"겨울에는 쉰다. ".repeat(40)), &["--resubmit", FIRST, "--json"]).await.json();
    assert_eq!(json!([rewritten["stage"], rewritten["updates"]]), json!(["returned", "SUB-002"]));

    hall.guild(&["unpublish", FIRST]).await.ok();
    hall.until_stage("SUB-002", "unpublished").await;
    assert_eq!(hall.files(), ["columns/2025/bee.png"]);
    hall.until_audited(&["adopted"]).await;
}

#[tokio::test]
async fn adopting_updating_and_unpublishing_work_from_chat() {
    let (hall, chat) = open(Platform::Discord).await;
    commit_by_hand(&hall, PATH, ENGLISH);
    commit_by_hand(&hall, "README.md", "The site");
    chat.say("jay", &format!("/admin adopt ann {PATH}")).send();
    post_with(&chat, "is now SUB-001").await;
    assert!(hall.submit("bob", &variant("mine"), &[]).await.stdout.contains("with SUB-001 by ann"));

    chat.say("ann", "").file("a.md", ENGLISH.replace("kinder", "gentler")).send();
    let asked = chat.wait_post(|post| post.dm_with.is_some() && post.text.contains("is a small fix")).await;
    assert!(asked.text.contains("the gentler outcome"), "{asked:?}");
    chat.press("jay", &asked, "Approve");
    let status = hall.until_stage("SUB-003", "published").await;
    assert_eq!(status["publication"]["url"], "https://blog.example/en/deliver-a-long-answer-once");

    chat.say("jay", "/admin unpublish SUB-003 It is out of date.").send();
    post_with(&chat, "SUB-003 is unpublished").await;
    assert_eq!(hall.files(), ["README.md"]);
}

#[tokio::test]
async fn an_unpublished_text_comes_back_only_through_a_full_review_and_is_not_paid_again() {
    let hall = Hall::without_chat(template(without_agent(), json!({}))).await;
    commit_by_hand(&hall, "README.md", "The site");
    let text = format!("{ENGLISH}\n![Parts](assets/parts.png)\n");
    hall.write("drafts/assets/parts.png", "picture");
    hall.submit("ann", &text, &[]).await.ok();
    assert!(hall.guild(&["unpublish", FIRST]).await.stderr.contains("is in review"));
    publish(&hall, FIRST).await;
    let mended = text.replace("kinder", "gentler");
    hall.submit("ann", &mended, &[]).await.ok();
    assert!(hall.guild(&["unpublish", FIRST, "--as", "ann"]).await.stderr.contains("Only an admin"));

    script(&hall, "site.git/hooks/pre-receive", "echo the branch is locked; exit 1");
    hall.guild(&["unpublish", FIRST, "A complaint"]).await.ok();
    hall.until(FIRST, |status| status["publication"]["failure"].as_str().is_some_and(|why| why.contains("locked")))
        .await;
    assert!(hall.guild(&["report"]).await.stdout.contains("failed pushes: 1"));
    assert!(hall.guild(&["approve", "SUB-002"]).await.stderr.contains("returned to its author"));
    assert!(hall.submit("ann", &mended, &[]).await.stderr.contains("being taken off the site"));
    fs::remove_file(hall.path("site.git/hooks/pre-receive")).unwrap();
    hall.guild(&["retry", FIRST]).await.ok();
    hall.until_stage(FIRST, "unpublished").await;
    assert_eq!(hall.files(), ["README.md"]);
    hall.until_audited(&["unpublishing", "unpublished"]).await;

    let again = hall.submit("ann", &mended, &["--json"]).await.ok().json();
    assert_eq!(json!([again["id"], again["stage"]]), json!(["SUB-002", "in_review"]));
    publish(&hall, "SUB-002").await;
    assert_eq!((hall.published(PATH), hall.balance("ann").await), (mended, json!(145)));
}

#[tokio::test]
async fn ones_own_article_under_a_new_slug_is_a_near_copy_and_its_translation_is_not() {
    let hall = Hall::without_chat(template(without_agent(), json!({}))).await;
    hall.submit("ann", ENGLISH, &[]).await.ok();
    publish(&hall, FIRST).await;
    assert!(hall.submit("ann", &variant("again"), &[]).await.stdout.contains("with SUB-001 by ann"));
    for text in [KOREAN, &ENGLISH.replace("kinder", "gentler")] {
        assert_eq!(hall.submit("ann", text, &["--json"]).await.ok().json()["nearCopies"], json!([]));
    }
}

#[tokio::test]
async fn unpublishing_spares_another_article_at_the_path_and_the_images_of_a_bundle() {
    let hall = Hall::without_chat(template(without_agent(), json!({}))).await;
    let [bees, korean, figure, wasps] =
        ["bees/index.md", "bees/index.ko.md", "bees/fig.png", "wasps/index.md"].map(|it| format!("content/en/{it}"));
    let text = format!("{ENGLISH}\n![Parts](fig.png)\n");
    let untitled = "---\ntitle: All about wasps\n---\nWasps build their nests of paper, which they chew from wood.\n";
    for (path, content) in [(&bees, &*text), (&korean, "![](fig.png)"), (&figure, "picture"), (&wasps, untitled)] {
        commit_by_hand(&hall, path, content);
    }
    hall.guild(&["adopt", "ann", &bees]).await.ok();
    commit_by_hand(&hall, &bees, &text.replace("kinder", "gentler"));
    hall.guild(&["unpublish", FIRST]).await.ok();
    hall.until_stage(FIRST, "unpublished").await;
    assert_eq!(hall.files(), [&*figure, &*korean, &*wasps]);

    hall.guild(&["adopt", "bob", &wasps]).await.ok();
    let named = untitled.replace("title:", "slug: wasps\ntitle:");
    assert_eq!(hall.submit("bob", &named, &["--resubmit", "SUB-002", "--json"]).await.json()["updates"], "SUB-002");
    commit_by_hand(&hall, &wasps, "# Another text, which the owner of the site wrote\n");
    hall.guild(&["unpublish", "SUB-002"]).await.ok();
    let is_stopped = |why: &str| why.contains("now holds a different article");
    hall.until("SUB-002", |status| status["publication"]["failure"].as_str().is_some_and(is_stopped)).await;
    hall.guild(&["unpublish", "SUB-002"]).await.ok();
    hall.until_stage("SUB-002", "unpublished").await;
    assert_eq!(hall.files(), [figure, korean, wasps]);
}
