//! Yellow and red calls. A call is stored and its turn ends. Later a decision, or the end of its wait, settles it.
//!
//! Only two things decide: the operator's token, and a chat command that the router found to be an owner's.

mod authorize;
mod cancel;
mod commands;
mod decide;
mod describe;
mod error;
mod grants;
mod notice;
mod records;
mod rehearsal;
mod service;
pub mod to_model;
mod waits;
pub mod wording;

use std::sync::Arc;

use guildhall_store::{Queue, SWEEPS, Worker};
use tokio_util::sync::CancellationToken;

pub use self::authorize::{Authorization, authorize};
pub use self::cancel::Withdraw;
pub use self::describe::{span, visible};
pub use self::grants::{approve_hosts, approved_hosts};
pub use self::records::{load, work_of};
pub use self::service::Approvals;
use crate::toolbox::Toolbox;

const JOBS_AT_ONCE: usize = 64;

/// Handles owners' commands, and ends the waits that are due or whose work was stopped.
pub async fn run(toolbox: &Arc<Toolbox>, stop: &CancellationToken) {
    let (store, all) = (&toolbox.store, || vec![Queue::ALL.to_owned()]);
    let (for_commands, for_sweeps) = (toolbox.clone(), toolbox.clone());
    let sweep = move |job| cancel::sweep(for_sweeps.clone(), job);
    let command = move |job| commands::handle(for_commands.clone(), job);
    tokio::join!(
        Worker::new(store.clone(), Queue::TOOLS, JOBS_AT_ONCE, all, command).run(stop.clone()),
        Worker::new(store.clone(), SWEEPS, JOBS_AT_ONCE, all, sweep).run(stop.clone()),
        stop.run_until_cancelled(waits::keep_time(toolbox)),
    );
}
