//! Reading and checking the audit log.

use std::ops::RangeInclusive;
use std::sync::Arc;

use guildhall_proto::tools::audit_service_server::AuditService;
use guildhall_proto::tools::{
    AuditEntry, ListAuditRequest, ListAuditResponse, VerifyAuditRequest, VerifyAuditResponse,
};
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::store_status;
use guildhall_store::Queue;
use guildhall_store::tools::audit::{self, Range, time_of};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use tonic::{Request, Response, Status};

use super::blocks::{Blocks, Filter};
use super::{GATHER, Line, Verifier};
use crate::toolbox::Toolbox;

/// Entries that a check reads at a time.
const SCAN: usize = 500;
/// Each is of one block at most. A filter that matches little then gives a short page.
const READS_FOR_A_PAGE: usize = 8;
/// How many times a reader waits for events that are queued and not yet chained.
const CATCH_UP_ROUNDS: u32 = 40;

pub(crate) struct Audit {
    toolbox: Arc<Toolbox>,
    blocks: Blocks,
}

#[tonic::async_trait]
impl AuditService for Audit {
    async fn list_audit(&self, request: Request<ListAuditRequest>) -> Result<Response<ListAuditResponse>, Status> {
        let (request, zone) = (request.into_inner(), self.toolbox.settings().config().timezone());
        if request.page_token.is_empty() {
            self.catch_up().await?;
        }
        let day = milliseconds_of(&request.day, &zone)?;
        let range = match &day {
            Some(day) => Range::around(&self.toolbox.store, day).await.map_err(store_status)?,
            None => Range::all(),
        };
        let (mut range, mut after) = (range.newest_first(request.newest_first), request.page_token);
        let filter = Filter { agent: &request.agent_id, kind: &request.kind };
        let is_wanted = |entry: &AuditEntry| {
            day.as_ref().is_none_or(|day| day.contains(&time_of(entry)))
                && entry.event.as_ref().is_some_and(|it| filter.matches(&it.agent_id, &it.kind))
        };
        let mut page =
            ListAuditResponse { time_zone: zone.iana_name().unwrap_or("UTC").to_owned(), ..Default::default() };
        for _ in 0..READS_FOR_A_PAGE {
            let (from, count) = self.blocks.next_read(after, request.newest_first, filter);
            range = range.after(&from).map_err(store_status)?;
            let scanned = range.read(&self.toolbox.store, count).await.map_err(store_status)?;
            self.blocks.learn(&scanned);
            // It is empty once the log has ended.
            after = scanned.get(count - 1).map(|(id, _)| id.clone()).unwrap_or_default();
            for (id, entry) in scanned {
                page.entries.extend(entry.filter(is_wanted));
                if page.entries.len() == PageLimits::USUAL.size(request.page_size) {
                    return Ok(Response::new(ListAuditResponse { next_page_token: id, ..page }));
                }
            }
            if after.is_empty() {
                break;
            }
        }
        page.next_page_token = after;
        Ok(Response::new(page))
    }

    async fn verify_audit(
        &self,
        request: Request<VerifyAuditRequest>,
    ) -> Result<Response<VerifyAuditResponse>, Status> {
        let mut verifier = Verifier::default();
        verifier.expect(&request.get_ref().head).map_err(Status::invalid_argument)?;
        self.catch_up().await?;
        if let Some(head) = audit::head(&self.toolbox.store).await.map_err(store_status)? {
            verifier.expect(&format!("{}:{}", head.sequence, head.hash)).map_err(Status::internal)?;
        }
        let mut range = Range::all();
        loop {
            let scanned = range.read(&self.toolbox.store, SCAN).await.map_err(store_status)?;
            let next = scanned.get(SCAN - 1).map(|(id, _)| id.clone());
            let is_whole = scanned.into_iter().all(|(_, entry)| verifier.take(entry.map(Line::from).as_ref()));
            match next.filter(|_| is_whole) {
                Some(next) => range = range.after(&next).map_err(store_status)?,
                None => return Ok(Response::new(verifier.finish())),
            }
        }
    }
}

impl Audit {
    pub fn new(toolbox: Arc<Toolbox>) -> Self {
        Self { toolbox, blocks: Blocks::default() }
    }

    /// Lets a reader see what was done just before it asked.
    async fn catch_up(&self) -> Result<(), Status> {
        for _ in 0..CATCH_UP_ROUNDS {
            if self.toolbox.store.queue_depth(Queue::AUDIT, Queue::ALL).await.map_err(store_status)? == 0 {
                break;
            }
            tokio::time::sleep(2 * GATHER).await;
        }
        Ok(())
    }
}

/// `None` if no day is named.
fn milliseconds_of(day: &str, zone: &TimeZone) -> Result<Option<RangeInclusive<i64>>, Status> {
    let bad = |_| Status::invalid_argument(format!("{day:?} is not a day: write YYYY-MM-DD or `today`"));
    let date: Date = match day {
        "" => return Ok(None),
        "today" => jiff::Timestamp::now().to_zoned_datetime(zone.clone()).date(),
        _ => day.parse().map_err(bad)?,
    };
    let start = |date: Date| date.to_zoned_datetime(zone.clone()).map(|time| time.timestamp().as_millisecond().max(1));
    Ok(Some(start(date).map_err(bad)?..=date.tomorrow().and_then(start).map_err(bad)? - 1))
}
