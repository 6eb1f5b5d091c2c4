//! A guild's year of articles, each reviewed and published.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use guildhall_tests::{Stack, eventually};

use super::team::ARTICLE;
use super::year::{date, each};

/// As many as a guild takes by default.
const MEMBERS: usize = 20;

pub async fn publish(stack: &Stack, articles: usize) {
    let guild = async |words: &[&str]| stack.cli(&[&["guild"], words].concat()).await.ok();
    let member = |number: usize| format!("writer{}", number % MEMBERS);
    each(MEMBERS, async |number| {
        guild(&["member", &member(number), "--account", &format!("api:{}", member(number))]).await;
    })
    .await;
    for number in 0..articles {
        stack.write("draft.md", article(number));
        let submitted = guild(&["submit", "home/draft.md", "--as", &member(number), "--json"]).await.json();
        let (id, reference) = (submitted["id"].as_str().unwrap(), submitted["reference"].as_str().unwrap());
        let status = async || guild(&["status", id, "--json"]).await.json();
        let reviewers = async || status().await["reviewers"].as_array().filter(|all| !all.is_empty()).cloned();
        for reviewer in eventually("the reviewers", reviewers).await {
            guild(&["review", reference, "approve", "--as", reviewer.as_str().unwrap()]).await;
        }
        guild(&["approve", reference]).await;
    }
    let published = async || guild(&["status", "--stage", "published", "--json"]).await.json();
    eventually("the articles", async || published().await.as_array().unwrap().len() == articles).await;
}

/// The sample article, with its longer words shuffled: no duplicate of another, and still prose to the scorer.
fn article(number: usize) -> String {
    let is_plain = |word: &&str| word.len() > 4 && word.bytes().all(|letter| letter.is_ascii_lowercase());
    let (head, body) = ARTICLE.split_once("\n# ").unwrap();
    let words: Vec<&str> = body.split(' ').filter(is_plain).collect();
    let other = |place: usize| {
        words[BuildHasherDefault::<DefaultHasher>::default().hash_one((number, place)) as usize % words.len()]
    };
    let body: Vec<&str> =
        body.split(' ').enumerate().map(|(place, word)| if is_plain(&word) { other(place) } else { word }).collect();
    let head = head.replace("slug: ", &format!("slug: n{number}-")).replace("2026-12-31", &date(1).to_string());
    format!("{head}\n# {}", body.join(" "))
}
