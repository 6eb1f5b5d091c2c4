//! The pipeline on the three platforms.

use guildhall_tests::Reply;
use guildhall_tests::platforms::{FakeChat, Platform, Post, SERVER_ID};

use super::models::approving;
use super::*;

const SKILL: &str = "for-writers/guild-writer/SKILL.md";

/// Submissions go to `general`. `jay` is the owner.
pub async fn open(platform: Platform) -> (Hall, FakeChat) {
    open_with(platform, json!({})).await
}

/// `guild` is merged into that section, after the rooms.
pub async fn open_with(platform: Platform, guild: Value) -> (Hall, FakeChat) {
    let chat = FakeChat::start(platform, &["herald"]).await;
    let listening = json!({"requireMention": false});
    let rooms = [("general", listening.clone()), ("stories", listening.clone()), ("news", listening)];
    let config = json!({
        "owners": [chat.person("jay")],
        "bindings": chat.bindings(),
        "tools": allowing_loopback()["tools"],
        "channels": chat.channels_with(json!({"dmPolicy": "allowlist", "allowFrom": [chat.user_id("jay")]}), &rooms),
    });
    let [submissions, fiction, announcements] = ["general", "stories", "news"].map(|room| chat.room_id(room));
    let mut platforms = json!({"discord": null});
    platforms[platform.name()] =
        json!({"accountId": "herald", "submissions": submissions, "fiction": fiction, "announcements": announcements});
    let mut section = json!({"rooms": platforms});
    section.as_object_mut().unwrap().extend(guild.as_object().unwrap().clone());
    let hall = Hall::open(template(section, config), |name| chat.person(name)).await;
    hall.model.respond(approving);
    chat.connected().await;
    (hall, chat)
}

pub async fn post_with(chat: &FakeChat, words: &str) -> Post {
    chat.wait_post(|post| post.text.contains(words)).await
}

#[tokio::test]
async fn an_article_goes_from_a_message_to_a_commit_and_earns_145_points() {
    for platform in Platform::ALL {
        let (hall, chat) = open(platform).await;
        let said = chat.say("ann", "").file("article.md", ENGLISH).send();
        let report = post_with(&chat, "GEO score 85/100 (B+)").await;
        assert!(
            report.text.starts_with('🔔') && report.text.contains("25/25") && report.text.contains("+4"),
            "{report:?}"
        );
        assert_eq!(hall.cli(&["explain", &said.id, "--json"]).await.json()["outcome"], "workflow");

        let request =
            chat.wait_post(|post| post.markup.contains(&chat.user_id("bob")) && !post.buttons.is_empty()).await;
        chat.press("ann", &request, "Approve");
        post_with(&chat, "Nobody reviews, approves or rewards their own work").await;
        chat.press("dan", &request, "Approve");
        post_with(&chat, "You are not a reviewer").await;
        chat.press("bob", &request, "Approve");
        post_with(&chat, "(1 of 2)").await;
        chat.say("cat", &format!("/review SUB-001 approve {}", "The limits match the sources. ".repeat(11))).send();

        let countersign = chat.wait_post(|post| post.dm_with.is_some() && post.text.contains("countersign")).await;
        assert_eq!(hall.commits(), 0);
        chat.press("jay", &countersign, "Approve");
        assert_eq!(post_with(&chat, "New from ann").await.room, chat.room_id("news"));
        assert_eq!((hall.published(PATH).as_str(), hall.commits()), (ENGLISH, 1));
        assert_eq!(
            json!([hall.balance("ann").await, hall.balance("bob").await, hall.balance("cat").await]),
            json!([145, 0, 30])
        );

        let published = post_with(&chat, "ann earns 145 P").await;
        assert_eq!([&request.thread, &published.thread], [&report.thread; 2]);
        assert_eq!(report.thread.is_some(), platform != Platform::Telegram);
        assert!(chat.posts().iter().all(|post| post.text.chars().count() <= 1500));
        chat.say("ann", "/points").dm("herald").send();
        post_with(&chat, "ann has 145 P").await;
        chat.say("visitor", "/leaderboard").send();
        post_with(&chat, "ann · 145 P").await;
    }
}

#[tokio::test]
async fn each_way_of_submitting_gets_a_thread_and_talk_gets_herald() {
    let (hall, chat) = open(Platform::Discord).await;
    let short = |name: &str| format!("---\ntitle: {name}\n---\nA few words about {name}.");
    chat.say("ann", "").file("a.md", short("Attached")).send();
    chat.say("bob", &format!("Here it is\n```md\n{}\n```", short("Fenced"))).send();
    chat.say("cat", "새 글 제출합니다\n# 꿀벌\n꿀벌은 여름에 바쁘다.").send();
    chat.say("dan", &format!("SUBMIT: {{}}\n{}", short("Prefixed"))).send();
    hall.submit("eve", &short("Shell"), &[]).await;
    eventually("five threads", async || chat.threads().len() == 5).await;
    let mut names: Vec<String> = chat.threads().into_iter().map(|thread| thread.name).collect();
    names.sort();
    assert_eq!(names, ["Attached", "Fenced", "Prefixed", "Shell", "꿀벌"].map(|title| format!("[GEO QA] {title}")));
    post_with(&chat, "70점에 못 미쳐 반려").await;

    hall.model.respond(|_| Reply::text("Attach a file."));
    chat.say("ann", "How do I submit something?").send();
    post_with(&chat, "Attach a file.").await;
    chat.say("visitor", "").file("a.md", ENGLISH).send();
    post_with(&chat, "is not a member").await;
    chat.say("bob", "").file("copy.md", short("Attached").replace('\n', "\r\n")).send();
    post_with(&chat, "has been submitted already").await;
    assert_eq!(
        (hall.guild(&["status", "--json"]).await.json().as_array().unwrap().len(), chat.threads().len()),
        (5, 5)
    );
}

#[tokio::test]
async fn a_file_in_the_thread_is_a_new_text_that_voids_the_old_buttons() {
    let (hall, chat) = open(Platform::Slack).await;
    let said = chat.say("ann", "").file("a.md", KOREAN).send();
    let request = chat.wait_post(|post| !post.buttons.is_empty()).await;
    chat.press("bob", &request, "승인");
    post_with(&chat, "(1/2)").await;
    chat.say("cat", "").file("a.md", variant("theirs")).thread_of(&said).send();
    post_with(&chat, "Only the author").await;
    let edited = format!("{KOREAN}\n한 줄을 더했다.\n");
    chat.say("ann", "").file("a.md", &edited).thread_of(&said).send();
    post_with(&chat, "무효가 되었습니다").await;
    chat.press("cat", &request, "승인");
    post_with(&chat, "not for the present text").await;
    chat.say("cat", "/review SUB-001").thread_of(&said).send();
    assert_eq!(
        chat.wait_post(|post| !post.files.is_empty()).await.files,
        [("SUB-001.md".to_owned(), edited.into_bytes())]
    );
    assert!(hall.status(FIRST).await["reviews"].as_array().unwrap().iter().all(|review| review["verdict"].is_null()));
}

/// The lines of one kind that a writer agent finds, in the order posted.
pub fn parsed(chat: &FakeChat, kind: &str) -> Vec<Value> {
    let text: String = chat.posts().iter().map(|post| post.text.clone() + "\n").collect();
    text.lines().filter_map(|line| line.strip_prefix(kind)).map(|json| serde_json::from_str(json).unwrap()).collect()
}

#[tokio::test]
async fn a_registered_writer_bot_submits_and_resubmits_as_its_skill_says() {
    let (hall, chat) = open(Platform::Discord).await;
    let skill = hall.read(SKILL);
    let message = |prefix: &str| skill.lines().find(|line| line.starts_with(prefix)).unwrap();
    let unsourced = ENGLISH.replace("(https://", "(/");
    let early = chat.say("quill", message("SUBMIT:")).file("article.md", &unsourced).as_bot().send();
    eventually("the drop", async || hall.cli(&["explain", &early.id, "--json"]).await.stdout.contains("\"drop\""))
        .await;

    chat.say("bob", &format!("/bot add {}", chat.mention("quill"))).send();
    post_with(&chat, "may now submit for bob").await;
    let said = chat.say("quill", message("SUBMIT:")).file("article.md", &unsourced).as_bot().send();
    let result = eventually("the result", async || parsed(&chat, "GUILD_RESULT: ").pop()).await;
    assert_eq!(json!([result["id"], result["stage"], result["total"]]), json!([FIRST, "returned", 60]));
    let best = parsed(&chat, "GUILD_ADVICE: ").remove(0);
    assert_eq!(json!([best["category"], best["gain"], chat.threads()[0].id]), json!(["citations", 25, said.native_id]));

    chat.say("quill", "RESUBMIT: {\"submissionId\": }").as_bot().thread_of(&said).send();
    assert_eq!(eventually("the error", async || parsed(&chat, "GUILD_ERROR: ").pop()).await["code"], "badHeader");
    chat.say("quill", message("RESUBMIT:")).file("article.md", ENGLISH).as_bot().thread_of(&said).send();
    eventually("the new result", async || parsed(&chat, "GUILD_RESULT: ").last().unwrap()["total"] == 85).await;
    let status = hall.status(FIRST).await;
    assert_eq!(json!([status["author"], status["reviewers"], chat.threads().len()]), json!(["bob", ["ann", "cat"], 1]));
}

#[tokio::test]
async fn a_silent_reviewer_is_reminded_and_then_replaced() {
    let (hall, chat) = open(Platform::Telegram).await;
    chat.say("ann", "").file("a.md", ENGLISH).send();
    hall.until_stage(FIRST, "in_review").await;
    chat.say("bob", "/review SUB-001 approve").send();
    post_with(&chat, "(1 of 2)").await;
    hall.set_clock("2027-01-06T01:00:00Z").await;
    assert!(post_with(&chat, "a reminder").await.markup.contains(&chat.user_id("cat")));
    hall.set_clock("2027-01-07T01:00:00Z").await;
    post_with(&chat, "cat did not review SUB-001 in time").await;
    assert_eq!(hall.status(FIRST).await["reviewers"], json!(["bob", "dan"]));
}

#[tokio::test]
async fn an_owner_manages_members_in_chat_and_a_story_is_sent_with_its_header() {
    let (hall, chat) = open(Platform::Discord).await;
    let add = format!("/admin member zoe account={} name=Zoe Z referrer=ann", chat.mention("zoe"));
    chat.say("ann", &add).send();
    post_with(&chat, "Only an admin").await;
    chat.say("jay", &add).send();
    post_with(&chat, "The member zoe is saved").await;
    assert_eq!(hall.balance("ann").await, 50);
    chat.say("zoe", "/persona register Moth").slash("herald").send();
    post_with(&chat, "The persona Moth is registered").await;
    let header = r#"SUBMIT_CREATIVE: {"title": "The Lamp", "persona": "Moth", "episode": 2}"#;
    chat.say("zoe", header).file("story.md", "It was night.").room("stories").send();
    let status = hall.until_stage(FIRST, "in_review").await;
    assert_eq!(json!([status["author"], status["slug"], status["total"]]), json!(["zoe", "the-lamp-2", null]));
}

#[tokio::test]
async fn the_template_gives_herald_three_rooms_and_mother_the_rest() {
    let site =
        guildhall_tests::Site::new().env("MOTHER_TOKEN", "a").env("HERALD_TOKEN", "b").env("ANTHROPIC_API_KEY", "c");
    site.cli(&["init", "--template", "guild"]).await.ok();
    let config = site.read("guildhall.json5");
    let (live, commented) = config.split_at(config.find("  // bindings").unwrap());
    let mut config = format!("{live}{}", commented.replace("  // ", "  ")).replace("api:owner", "discord:42");
    for (name, id) in [
        ("SERVER_ID", SERVER_ID),
        ("CONTENT_PIPELINE_ID", "1"),
        ("CREATIVE_WORKSHOP_ID", "2"),
        ("ANNOUNCEMENTS_ID", "3"),
    ] {
        config = config.replace(name, id);
    }
    site.write("guildhall.json5", config);
    let event = |room: &str, account: &str| {
        let peer = json!({"kind": "channel", "id": room});
        let event = json!({"channel": "discord", "accountId": account, "peer": peer, "guildId": SERVER_ID, "senderId": "7", "text": "hi", "mentions": [account]});
        format!("{event}\n")
    };
    site.write("events", ["1", "2", "3", "4"].map(|room| event(room, "herald") + &event(room, "mother")).concat());
    let decisions = site.cli(&["explain", "--events", "home/events", "--json"]).await.json_lines();
    let answered: Vec<bool> = decisions.iter().map(|decision| decision["outcome"] == "answer").collect();
    assert_eq!(answered, [true, false, true, false, true, false, false, true]);
    assert_eq!(site.cli(&["doctor", "--lint", "--json"]).await.json()["findings"], json!([]));
}
