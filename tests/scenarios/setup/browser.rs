//! Set-up as the console's first page.

use guildhall_tests::browser::Browser;
use guildhall_tests::eventually;
use guildhall_tests::platforms::Platform;

use super::*;

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_goes_from_an_empty_home_to_an_owners_first_answer() {
    let (site, model, chat) = (empty_site(), provider(), FakeChat::start(Platform::Telegram, &["bot"]).await);
    let (up, browser) = (site.background(&mut site.command(&["up"])), Browser::start(&site).await);
    let link = async || site.logs().split_whitespace().find(|word| word.contains("/sign-in#")).map(str::to_owned);
    browser.open(&eventually("the sign-in link", link).await).await;
    browser.sees("h2", "Choose a team").await;
    browser.click("form:has([name=template][value=team]) button").await;

    browser.sees(".notice", "No model is set up").await;
    browser.click("a[href*='provider=openai']").await;
    browser.click("a[href*='provider=openai'][href*=proxy]").await;
    browser.fill("[name=base_url]", &model.url()).await;
    browser.fill("[name=key]", WRONG_KEY).await;
    browser.click("form[action='/setup/model'] button").await;
    browser.sees("form .notice", "nothing was saved").await;
    assert!(!browser.run("return document.body.innerText").await.to_string().contains(WRONG_KEY));
    browser.run("document.querySelector('[name=key]').value = ''").await;
    browser.fill("[name=key]", KEY).await;
    browser.click("form[action='/setup/model'] button").await;

    browser.click("a[href*='platform=telegram']").await;
    browser.sees("li", "/newbot").await;
    browser.click("a[href*=proxy]").await;
    browser.fill("[name=api_url]", &api_url(&chat)).await;
    browser.fill("[name=token]", &tokens(&chat, "bot")[0]).await;
    browser.click("form[action='/setup/bot'] button").await;

    browser.sees("h2", "Write to your bot now").await;
    browser.sees("a[href='https://t.me/bot_bot']", "Write to bot").await;
    chat.say("jay", "Hello").dm("bot").send();
    browser.sees(".item", &code_of(&chat, "jay").await).await;
    browser.click("form[action='/setup/owner'] button").await;

    browser.sees("h2", "Put the team in a room").await;
    chat.say("jay", "Hello, team").send();
    browser.click("form[action='/setup/room'] button").await;
    browser.sees(".notice", "You own the bot").await;

    is_answered_in_private(&chat, "jay", "bot").await;
    assert!(model.last_request().system.contains("Commander"));
    chat.say("jay", "And here?").send();
    chat.wait_post(|post| post.room == chat.room_id("general") && post.text.contains(ANSWER)).await;
    assert_eq!(browser.faults().await, Vec::<guildhall_tests::Value>::new());
    assert!(site.read(CONFIG).contains("// Five roles in one room.") && !site.logs().contains(KEY));
    assert_eq!(up.stop().await, Some(0));
}
