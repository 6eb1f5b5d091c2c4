//! The applications that this binary has, and what each adds to `doctor`.

use guildhall_config::{Document, Home};
use guildhall_doctor::ApplicationCheck;
use guildhall_report::Finding;
use guildhall_rpc::application::Constructor;

pub const HOSTED: &[Constructor] = &[guildhall_guild::application];
pub const CHECKS: &[ApplicationCheck] = &[guild_wording];

fn guild_wording(home: &Home, _: &Document) -> Vec<Finding> {
    let error = guildhall_guild::Wording::of_home(home).err();
    let finding =
        error.map(|error| Finding::warning("invalid-wording", error.to_string(), "correct the file, or remove it"));
    finding.map(|finding| finding.in_file("wording.json5")).into_iter().collect()
}
