//! The console in real Chromium.

use std::collections::BTreeMap;

use guildhall_tests::browser::{Browser, ENTER};
use guildhall_tests::{Reply, Stack, TOKEN, Value, json};

use super::team::{ARTICLE, Team};
use super::{SCRIPT, printed_link};

async fn signed_in(stack: &Stack) -> Browser {
    let browser = Browser::start(stack).await;
    browser.open(&printed_link(stack).await).await;
    browser.sees("h1", "Overview").await;
    browser
}

async fn say(browser: &Browser, text: &str) {
    browser.fill("#composer textarea", &format!("{text}{ENTER}")).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_signs_in_by_token_changes_language_and_signs_out() {
    let stack = Stack::with(json!({})).start().await;
    let browser = Browser::start(&stack).await;
    browser.open(&stack.url("/chat")).await;
    browser.fill("[name=token]", &format!("{}{ENTER}", &TOKEN[..4])).await;
    browser.sees("form .notice", "the token is wrong").await;
    browser.fill("[name=token]", &format!("{}{ENTER}", &TOKEN[4..])).await;
    browser.sees(".greeting", "Say hello").await;
    assert_eq!(browser.run("return document.cookie").await, "");

    browser.click("[action='/language'] button").await;
    browser.sees("h1", "대화").await;
    browser.click("[action='/sign-out'] button").await;
    browser.sees("h1", "로그인").await;
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_finds_why_a_message_was_dropped_then_approves_a_red_call_and_sees_the_turn_finish() {
    let Team { stack, chat, .. } = &Team::start().await;
    let browser = signed_in(stack).await;
    browser.sees("#live", "Live").await;
    browser.click("#content > details > summary").await;
    stack.write("guildhall.json5", format!("// A new version.\n{}", stack.read("guildhall.json5")));
    browser.sees("#content > details.fresh[open] td:last-child", "2").await;
    browser.click(".sections [href='/messages']").await;
    browser.sees("#live", "Live").await;
    chat.say("jay", "anyone here?").room("elsewhere").mention("ada").send();
    browser.sees("td", "The room has not been added").await;
    browser.click("a.subject").await;
    browser.sees("h1", "Dropped").await;
    browser.sees(".rules .stopped", "guildhall.json5:").await;
    browser.sees(".notice.fix", &chat.room_id("elsewhere")).await;

    let write = Reply::call("write", json!({ "path": "launch.md", "content": "Friday, at noon." }));
    stack.model.script([write, Reply::text("I have asked."), Reply::text("The note is written.")]);
    browser.click(".sections [href='/chat']").await;
    say(&browser, "Note the launch.").await;
    browser.sees(".request .arguments", "Friday, at noon.").await;
    browser.click(".sections [href='/inbox']").await;
    browser.sees("h1", "Inbox").await;
    browser.fill("[name=comment]", &format!("hm{ENTER}")).await;
    assert_eq!(
        browser.run("return document.querySelector('[aria-busy], form .notice')?.outerHTML ?? location.pathname").await,
        "/inbox"
    );
    assert!(!stack.path("workspaces/ada/launch.md").exists());
    browser.click("button[value=approve]").await;
    browser.sees("pre", "Wrote launch.md").await;
    assert_eq!(stack.read("workspaces/ada/launch.md"), "Friday, at noon.");
    browser.click("#content [href^='/chat']").await;
    browser.sees(".theirs", "The note is written.").await;
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_runs_no_script_from_a_name_a_message_or_an_article() {
    let team = Team::start().await;
    let (stack, browser) = (&team.stack, signed_in(&team.stack).await);
    let stays_text = async |selector: &str| {
        browser.sees(selector, SCRIPT).await;
        let markup = "#content :is(img, script:not([src]), [href^=javascript])";
        let found = format!("return [window.ran ?? 0, document.querySelectorAll('{markup}').length]");
        assert_eq!(browser.run(&found).await, json!([0, 0]), "{selector}");
    };
    let markdown = format!("{SCRIPT} [a](javascript:window.ran=1) ![b]({})", stack.url("/b.png"));
    let reply = markdown.clone();
    stack.model.respond(move |_| Reply::text(&reply));

    team.chat.say(SCRIPT, SCRIPT).mention("ada").send();
    browser.open(&stack.url("/messages")).await;
    stays_text("td bdi").await;
    browser.click("a.subject").await;
    stays_text("blockquote .prose").await;

    browser.open(&stack.url("/chat")).await;
    say(&browser, SCRIPT).await;
    stays_text(".bubble").await;
    stays_text(".theirs .prose").await;

    browser.open(&stack.url("/guild/score")).await;
    browser.fill("textarea", &format!("# A draft\n\n</textarea>\n\nSee {markdown}")).await;
    browser.click("#content button").await;
    stays_text(".prose").await;
    team.submit(&format!("{ARTICLE}\nSee {SCRIPT}\n")).await;
    browser.open(&stack.url("/guild")).await;
    browser.click(".ticket").await;
    stays_text(".prose").await;
    assert_eq!(browser.faults().await, [Value::Null; 0], "the policy had nothing to block");
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_fits_every_page_on_a_phone() {
    let team = Team::start().await;
    team.work().await;
    let (pages, browser) = (team.operator.every_page().await, signed_in(&team.stack).await);
    browser.as_phone().await;
    let one_of_each: BTreeMap<_, _> = pages.keys().map(|address| (address.split('?').next(), address)).collect();
    for address in one_of_each.into_values() {
        browser.open(&team.stack.url(address)).await;
        let spill = browser.run("const page = document.documentElement; return page.scrollWidth - page.clientWidth");
        assert_eq!(spill.await, 0, "{address}");
    }
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_reviews_a_change_over_its_form_and_keeps_the_text_of_a_stale_save() {
    let stack = Stack::with(json!({})).file("workspaces/ada/SOUL.md", "You are Ada.\n").start().await;
    let browser = signed_in(&stack).await;
    browser.open(&stack.url("/agents/settings?agent=ada")).await;
    browser.fill("[name=name]", &format!("에이다{ENTER}")).await;
    browser.sees("dialog .diff .added", "에이다").await;
    assert!(!stack.read("guildhall.json5").contains("에이다"));
    browser.click("dialog button.primary").await;
    browser.sees("#saved", "Saved.").await;
    browser.sees("h1", "에이다").await;

    browser.click("#content [href$='SOUL.md']").await;
    browser.fill("textarea[name=text]", "Answer in verse.").await;
    browser.click("#content button.primary").await;
    browser.sees("dialog .added", "Answer in verse.").await;
    stack.write("workspaces/ada/SOUL.md", "Theirs.\n");
    browser.click("dialog button.primary").await;
    browser.sees("dialog .notice", "nothing was saved").await;
    browser.click("dialog button[type=button]").await;
    browser.click("#content button.primary").await;
    browser.sees("dialog .removed", "Theirs.").await;
    browser.click("dialog button.danger").await;
    browser.sees("#content pre", "Answer in verse.").await;
    assert_eq!(stack.read("workspaces/ada/SOUL.md"), "You are Ada.\nAnswer in verse.");
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}
