//! The guild's pages, and a team that has none.

use guildhall_tests::{Stack, TOKEN, Value, eventually, http, json};

use super::team::{ARTICLE, Team};
use super::{Visitor, field, link, links, new_token};

#[tokio::test]
async fn a_member_scores_a_draft_and_reviews_the_text_that_they_read() {
    let team = Team::start().await;
    team.submit(ARTICLE).await;
    let status = team.stack.cli(&["guild", "status", "SUB-001", "--json"]).await.ok().json();
    let reviewer = status["reviews"][0]["reviewer"].as_str().unwrap_or_else(|| panic!("{status}"));
    let member = Visitor::holding(&team.stack, &new_token(&team.stack, reviewer, "member").await).await;
    let scored = member.post("/guild/score", &[("text", ARTICLE)]).await.text().await.unwrap();
    assert!(scored.contains("Pass mark") && scored.contains("citations"), "{scored}");
    let korean = Visitor { cookie: format!("{}; guildhall_language=ko", member.cookie), ..member.clone() };
    let scored = korean.post("/guild/score", &[("text", ARTICLE)]).await.text().await.unwrap();
    let categories: Vec<_> = scored.split("<div class=\"spread\"><strong>").skip(1).collect();
    let is_translated = |category: &&str| !category.starts_with(|letter: char| letter.is_ascii());
    assert!(!categories.is_empty() && categories.iter().all(is_translated), "{scored}");

    let page = member.page(&link(&member.page("/guild").await, "/guild/submission")).await;
    let reference = field(&page, "/guild/submission", "reference");
    let words = "The second table needs a source, and the opening should say who this is for. ".repeat(4);
    assert_eq!(
        member.post("/guild/submission", &[("reference", &reference), ("choice", "publish")]).await.status(),
        422
    );
    let review = [("reference", &*reference), ("choice", "changes"), ("words", &words)];
    let reviewed = member.page(&member.change("/guild/submission", &review).await).await;
    assert!(reviewed.contains("The second table needs a source"), "{reviewed}");
}

#[tokio::test]
async fn a_near_copy_and_a_small_fix_are_shown_and_a_review_is_declined_and_reassigned() {
    let team = Team::start().await;
    let guild = async |arguments: &[&str]| team.stack.cli(&[&["guild"], arguments].concat()).await.ok();
    team.submit(ARTICLE).await;
    let copy = ARTICLE.replace("slug: ", "slug: my-").replace("kinder", "gentler");
    let path = team.stack.write("copy.md", &copy);
    guild(&["submit", path.to_str().unwrap(), "--as", "bob"]).await;
    assert!(team.operator.page("/guild").await.contains("near-copy"));

    let cat = Visitor::holding(&team.stack, &new_token(&team.stack, "cat", "member").await).await;
    let page =
        cat.page(&cat.change("/guild/submission", &[("reference", "SUB-002"), ("choice", "decline")]).await).await;
    assert!(page.contains("declined") && page.contains("/guild/submission?id=SUB-001"), "{page}");
    let order = [("reference", "SUB-002"), ("choice", "reassign"), ("from", ""), ("to", "cat")];
    team.operator.change("/guild/submission", &order).await;
    for reviewer in ["ann", "cat"] {
        guild(&["review", "SUB-002", "approve", "--as", reviewer]).await;
    }
    team.stack.write("copy.md", copy.replace("gentler", "gentler & milder"));
    guild(&["submit", path.to_str().unwrap(), "--as", "bob", "--resubmit", "SUB-002"]).await;
    let page = team.operator.page("/guild/submission?id=SUB-002").await;
    assert!(page.contains("small fix") && page.contains("class=\"added\""), "{page}");
}

#[tokio::test]
async fn a_team_with_no_guild_sees_nothing_of_it_until_it_adds_one() {
    let stack = Stack::with(json!({})).split().start().await;
    stack.say("ada", "hello").await;
    let operator = Visitor::operator(&stack).await;
    let member = Visitor::holding(&stack, &new_token(&stack, "ann", "member").await).await;
    let guild_was_called = async || {
        let scrape = http().get(format!("http://{}/metrics", stack.address("workflow"))).bearer_auth(TOKEN);
        scrape.send().await.unwrap().text().await.unwrap().contains("GuildService/")
    };

    for language in ["en", "ko"] {
        let cookie = format!("{}; guildhall_language={language}", operator.cookie);
        let pages = Visitor { cookie, ..operator.clone() }.every_page().await;
        assert!(pages.contains_key("/inbox"));
        for (address, page) in pages {
            let text = page.to_lowercase().replace("guildhall", "");
            let words = ["guild", "길드", "submission", "leaderboard", "순위표"];
            assert_eq!(words.into_iter().find(|word| text.contains(word)), None, "{address}: {page}");
        }
    }
    assert_eq!(links(&member.page("/chat").await), ["/chat"]);
    assert_eq!(member.request("/").send().await.unwrap().headers()["location"], "/chat");
    for visitor in [&operator, &member] {
        for path in ["/guild", "/guild/score", "/guild/submission?id=SUB-001"] {
            assert_eq!(visitor.status(path).await, 404, "{path}");
        }
        assert_eq!(visitor.post("/guild/score", &[("text", "# A draft")]).await.status(), 404);
        assert_eq!(visitor.post("/guild/submission", &[("choice", "publish")]).await.status(), 404);
    }
    assert!(!guild_was_called().await);

    let mut config: Value = serde_json::from_str(&stack.read("guildhall.json5")).unwrap();
    config["guild"] = json!({ "herald": "ada" });
    stack.write("guildhall.json5", config.to_string());
    operator.page_with("/", "href=\"/guild\"").await;
    operator.page_with("/guild", "Nothing has been submitted.").await;
    eventually("the board's call to be counted", guild_was_called).await;
}
