//! A bridged platform in the console. Its rooms' ids hold dots and colons, as config paths and our own ids do.

use guildhall_tests::bridge::{Bridge, message, user};
use guildhall_tests::{Stack, json};

use super::{Visitor, links};

#[tokio::test]
async fn a_bridged_room_is_shown_and_changed_by_its_whole_id() {
    let matrix = json!({ "bridge": true, "allowFrom": [user("jay")], "rooms": { "!team:example.org": {} } });
    let stack = Stack::with(json!({ "channels": { "matrix": matrix } })).start().await;
    let mut bridge = Bridge::start(&stack, "matrix").await;
    bridge.turn("jay", "is anybody there?").await;
    let operator = Visitor::operator(&stack).await;
    assert!(operator.page_with("/messages", "is anybody there?").await.contains("matrix"));
    let bots = links(&operator.page("/settings/bots").await);
    let bot = bots.iter().find(|link| link.starts_with("/settings/bot?bot=matrix")).unwrap();
    assert!(operator.review(bot, &[]).await.contains("You have changed nothing."));

    let rooms = links(&operator.page("/settings/rooms").await);
    operator.configure(rooms.iter().find(|link| link.ends_with("example.org")).unwrap(), &[("enabled", "")]).await;
    let mut in_room = message("jay", "and here?");
    (in_room.conversation_id, in_room.is_private) = ("!team:example.org".to_owned(), false);
    bridge.say(in_room).await;
    operator.page_with("/messages", "The room is off").await;
}
