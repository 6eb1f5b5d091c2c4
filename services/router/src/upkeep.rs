//! What the router watches over: room in the store, and a Redis that has come back without some of its data.

use std::time::Duration;

use guildhall_config::Home;
use guildhall_proto::common::Notice;
use guildhall_report::shortages;
use guildhall_store::StoreError;
use guildhall_store::room::{self, Level};
use guildhall_store::router::messages;
use guildhall_store::runtime::notices;
use guildhall_text::Language;
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use crate::router::Router;
use crate::versions::{VersionError, Versions};

const ROOM_POLL: Duration = Duration::from_secs(1);
const RECOVERY_POLL: Duration = Duration::from_millis(250);
const MEND_INTERVAL: Duration = Duration::from_secs(3600);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// Refuses new messages while Redis or the disk is full, and tells the owners well before that.
pub async fn watch_room(router: &Router, home: &Home) {
    loop {
        // A Redis that can't be reached fails each call by itself.
        look_at_room(router, home).await.ok();
        sleep(ROOM_POLL).await;
    }
}

async fn look_at_room(router: &Router, home: &Home) -> Result<(), StoreError> {
    room::tend_reserve(home);
    let room = router.store.room(home.root()).await?;
    let refusal = shortages(&room, Language::En).into_iter().find(|shortage| shortage.level == Level::Full);
    let refusal = refusal.map(|shortage| shortage.text);
    match (std::mem::replace(&mut *router.refusal.lock(), refusal.clone()), refusal) {
        (None, Some(why)) => warn!("{why}"),
        (Some(_), None) => info!("there is room again, so new messages are taken"),
        _ => {}
    }
    for shortage in shortages(&room, router.feed.current().config().language_for(None)) {
        let id = format!("storage:{}:{:?}:{}", shortage.place, shortage.level, guildhall_proto::now().seconds / 86_400);
        notices::send_once(&router.store, &Notice { id, text: shortage.text, ..Notice::default() }).await?;
    }
    Ok(())
}

/// Mends the queues and the config whenever Redis has restarted or has lost data.
pub async fn watch_redis(router: &Router, versions: &Versions) {
    let (mut mended, mut was_failing) = (None, false);
    loop {
        let outcome = recover(router, versions, &mut mended).await;
        if let (Err(error), false) = (&outcome, was_failing) {
            warn!("can't check Redis for lost writes yet: {error}");
        }
        was_failing = outcome.is_err();
        sleep(RECOVERY_POLL).await;
    }
}

/// `mended` is the run of Redis whose queues were last mended, and when.
async fn recover(
    router: &Router,
    versions: &Versions,
    mended: &mut Option<(String, Instant)>,
) -> Result<(), VersionError> {
    let store = &router.store;
    let (run_id, floor) = tokio::try_join!(store.redis_run_id(), store.config_floor())?;
    let has_restarted = mended.as_ref().is_none_or(|(known, _)| *known != run_id);
    if floor.is_some() {
        versions.mend(&router.feed.current().document).await?;
    }
    if has_restarted {
        store.rewrite_once_after_start(&run_id).await?;
    }
    if has_restarted || floor.is_some() || mended.as_ref().is_some_and(|(_, time)| time.elapsed() >= MEND_INTERVAL) {
        store.mend_queues().await?;
        *mended = Some((run_id, Instant::now()));
    }
    Ok(())
}

/// Takes expired messages off the lists.
pub async fn sweep_message_lists(router: &Router) {
    loop {
        if let Err(error) = messages::sweep(&router.store).await {
            warn!("expired messages stay on the lists until the next sweep: {error}");
        }
        sleep(SWEEP_INTERVAL).await;
    }
}
