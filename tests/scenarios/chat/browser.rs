//! The console's chat in real Chromium.

use guildhall_tests::browser::{Browser, ENTER};
use guildhall_tests::{Gate, Reply, Stack, TOKEN, Value, eventually, json, samples};

use super::{asking_to_write, chat_token, fire_reminder, setting_a_reminder, team};

const FIELD: &str = "#composer textarea";
/// WebDriver holds Shift down from the first of these to the second.
const SHIFT: &str = "\u{e008}";

async fn signed_in(stack: &Stack, token: &str) -> Browser {
    let browser = Browser::start(stack).await;
    browser.open(&stack.url("/chat")).await;
    browser.fill("[name=token]", &format!("{token}{ENTER}")).await;
    browser.sees(".greeting", "Say hello to ada").await;
    browser
}

async fn say(browser: &Browser, text: &str) {
    browser.fill(FIELD, &format!("{text}{ENTER}")).await;
}

/// Waits until an expression in the page has this value. In it, `all` finds elements.
async fn holds(browser: &Browser, expression: &str, value: Value) {
    let script = format!("const all = (selector) => [...document.querySelectorAll(selector)]; return {expression}");
    eventually(&format!("{expression} to be {value}"), async || browser.run(&script).await == value).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_streams_a_reply_with_its_steps_folded_and_files_go_both_ways() {
    let page = "<svg xmlns='http://www.w3.org/2000/svg'><script>window.ran=1</script></svg>";
    let builder =
        team().file("workspaces/ada/note.md", "Friday").file("workspaces/ada/chart.jpg", samples::photo(60, 40, 9));
    let stack =
        builder.file("workspaces/ada/보고서 1.html", page).file("workspaces/ada/posing.png", page).start().await;
    let (browser, rest) = (signed_in(&stack, TOKEN).await, Gate::new());
    let answer = "It is on **Friday**, as the note in my workspace says, and here are the files that go with it.\n\
        MEDIA:chart.jpg\nMEDIA:보고서 1.html\nMEDIA:posing.png";
    stack.model.script([Reply::call("read", json!({ "path": "note.md" })), Reply::text(answer).stalled(&rest)]);

    browser
        .fill("#composer [type=file]", stack.write("photo.jpg", samples::photo(80, 50, 200)).to_str().unwrap())
        .await;
    let hand_over =
        "const data = (name) => { const it = new DataTransfer(); it.items.add(new File(['x'], name)); return it };
        document.body.dispatchEvent(new ClipboardEvent('paste', { clipboardData: data('pasted.txt'), bubbles: true }));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer: data('dropped.txt'), bubbles: true }));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer: data('unwanted.txt'), bubbles: true }))";
    browser.run(hand_over).await;
    browser.click("#chosen .file:last-child button").await;
    browser.fill(FIELD, &format!("출시는{SHIFT}{ENTER}{SHIFT}언제")).await;
    let composing = "new KeyboardEvent('keydown', { key: 'Enter', isComposing: true })";
    browser.run(&format!("document.querySelector('{FIELD}').dispatchEvent({composing})")).await;
    say(&browser, "인가요?").await;
    browser.sees(".working .preview strong", "Friday").await;
    rest.open();

    browser.sees(".theirs a.file", "보고서 1.html").await;
    holds(&browser, "all('.bubble').map(it => it.innerText)", json!(["출시는\n언제인가요?"])).await;
    holds(&browser, "all('#thread img').map(it => it.naturalWidth)", json!([80, 60, 0])).await;
    holds(&browser, "all('.mine a.file').map(it => it.innerText)", json!(["pasted.txt", "dropped.txt"])).await;
    holds(&browser, "all('.trail').map(it => it.innerText.trim())", json!(["1 step"])).await;
    holds(&browser, "['MEDIA', '⟦'].some(it => all('#thread')[0].textContent.includes(it))", json!(false)).await;
    assert_eq!(stack.model.last_request().pictures().len(), 1);
    let served = "return Promise.all([...document.querySelectorAll('.theirs .files a')].map(async (link) => {
        const { headers } = await fetch(link.href);
        return `${headers.get('content-type')} ${headers.get('content-disposition')}` }))";
    let expected = [
        "image/jpeg inline; filename*=UTF-8''chart.jpg",
        "application/octet-stream attachment; filename*=UTF-8''%EB%B3%B4%EA%B3%A0%EC%84%9C%201.html",
        "application/octet-stream attachment; filename*=UTF-8''posing.png",
    ];
    assert_eq!(browser.run(served).await, json!(expected));
    browser.as_phone().await;
    holds(&browser, "document.documentElement.scrollWidth - document.documentElement.clientWidth", json!(0)).await;
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_approves_in_place_gets_a_reminder_and_stops_a_turn_with_no_reload() {
    let stack = team().start().await;
    let browser = signed_in(&stack, TOKEN).await;
    browser.run("window.sameVisit = true").await;
    stack.model.script(asking_to_write().into_iter().chain(setting_a_reminder()));
    say(&browser, "Note the launch.").await;
    browser.sees(".request .arguments", "Friday, at noon.").await;
    assert!(!stack.path("workspaces/ada/launch.md").exists());
    browser.click(".request .primary").await;
    browser.sees(".theirs", "The note is written.").await;
    browser.sees(".decided", "approved").await;
    assert_eq!(stack.read("workspaces/ada/launch.md"), "Friday, at noon.");

    say(&browser, "Remind me.").await;
    browser.sees(".theirs:not(.working)", "I will remind you.").await;
    fire_reminder(&stack).await;
    browser.sees(".theirs strong", "tea").await;

    stack.model.script([Reply::text("Too late.").held(&Gate::new())]);
    say(&browser, "Think hard.").await;
    browser.click("[name=stop]").await;
    browser.sees(".theirs .notice", "Stopped").await;
    holds(&browser, "all('[data-working], .working').length", json!(0)).await;
    holds(&browser, "all('.bubble').map(it => it.innerText)", json!(["Note the launch.", "Remind me.", "Think hard."]))
        .await;
    assert_eq!(browser.run("return window.sameVisit").await, true);

    browser.click("[action='/language'] button").await;
    browser.sees("#composer", "보내기").await;
    say(&browser, "/help").await;
    browser.sees(".by-code", "대화").await;
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn browser_keeps_a_lesser_tokens_conversations_and_what_could_not_be_sent() {
    let stack = team().split().start().await;
    stack.model.respond(|request| Reply::text(format!("Heard {}", request.last_user_text().lines().last().unwrap())));
    stack.cli(&["chat", "The owner's secret"]).await.ok();
    let browser = signed_in(&stack, &chat_token(&stack, "kim").await).await;
    say(&browser, "first topic").await;
    browser.sees(".theirs:not(.working)", "Heard first topic").await;
    browser.click("[href^='/chat/new']").await;
    browser.sees(".greeting", "Say hello").await;

    stack.kill("gateway");
    browser.fill("#composer [type=file]", stack.write("agenda.txt", "an agenda").to_str().unwrap()).await;
    say(&browser, "second topic").await;
    browser.sees("#trouble", "safe to send it again").await;
    holds(
        &browser,
        "[all('textarea')[0].value, all('#chosen .file').length, all('.bubble').length]",
        json!(["second topic", 1, 0]),
    )
    .await;
    stack.spawn("gateway").await;
    say(&browser, "").await;
    browser.sees(".theirs:not(.working)", "Heard second topic").await;
    holds(&browser, "all('#conversations a span').map(it => it.innerText)", json!(["second topic", "first topic"]))
        .await;

    let older: String = (0..21).map(|number| format!("more {number}\n")).collect();
    stack.cli_with_input(&["chat", "--user", "kim"], older).await.ok();
    browser.click("#conversations a:not([aria-current])").await;
    browser.sees(".bubble", "more 20").await;
    // The driver's own scrolling would leave the link under the tabs.
    browser.run("scrollTo(0, 0)").await;
    browser.click(".earlier").await;
    holds(&browser, "[all('.bubble').length, all('.bubble')[0].innerText]", json!([22, "first topic"])).await;
    holds(&browser, "document.body.textContent.includes('secret')", json!(false)).await;
    assert_eq!(browser.faults().await, [Value::Null; 0]);
}
