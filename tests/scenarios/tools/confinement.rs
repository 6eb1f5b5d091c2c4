//! Whether the tests of the sandbox can run here. The kernel is asked, so a product that has lost its sandbox fails them.

use guildhall_proto::common::ToolStatus::Refused;
use guildhall_tests::{Stack, json};

use super::{Expect, call};

/// Where commands can't be confined, it checks that they are refused, and why. That is not enough for CI.
pub async fn can_confine(stack: &Stack) -> bool {
    if kernel_has_landlock() {
        return true;
    }
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(!is_ci, "with CI=true the sandbox's tests may not be left out; they need Linux 6.2 or later with Landlock");
    call(stack, "exec", json!({"command": "touch ran"})).await.is(Refused, "can't be confined here");
    assert!(!stack.path("workspaces/ada/ran").exists());
    // The harness hides what `eprintln!` prints in a test that passes.
    std::io::Write::write_all(&mut std::io::stderr(), b"This kernel has no Landlock: a sandbox test is left out.\n")
        .ok();
    false
}

#[cfg(target_os = "linux")]
fn kernel_has_landlock() -> bool {
    use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(ABI::V3)).and_then(Ruleset::create).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn kernel_has_landlock() -> bool {
    false
}
