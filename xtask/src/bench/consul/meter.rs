//! What the providers of one Terraform command use, by the kernel's accounts.

use std::process::{Command, ExitStatus};

use anyhow::Result;

#[derive(Clone, Copy)]
pub struct Usage {
    /// Seconds, of the whole command.
    pub wall: f64,
    /// Seconds, summed over every start of a provider.
    pub cpu: f64,
    /// Seconds, of Terraform's own process.
    pub terraform_cpu: f64,
    /// The largest provider's peak, in MB.
    pub memory: f64,
}

#[cfg(not(target_os = "linux"))]
pub fn measure(_: &mut Command) -> Result<(ExitStatus, Usage)> {
    anyhow::bail!("this benchmark reads /proc, and so needs Linux")
}

#[cfg(target_os = "linux")]
pub use linux::measure;

#[cfg(target_os = "linux")]
mod linux {
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;
    use nix::sys::wait::{Id, WaitPidFlag, waitid};
    use nix::time::clock_getcpuclockid;
    use nix::unistd::Pid;

    use super::{Command, ExitStatus, Result, Usage};

    const SAMPLING: Duration = Duration::from_millis(10);

    pub fn measure(command: &mut Command) -> Result<(ExitStatus, Usage)> {
        let (started, cpu_before) = (Instant::now(), cpu_of_descendants()?);
        let mut terraform = command.spawn()?;
        let pid = Pid::from_raw(terraform.id().try_into()?);
        // Until it is reaped, Terraform's own clock can be read.
        let exit = thread::spawn(move || {
            waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)
                .map(|_| started.elapsed())
        });
        let mut peak_kb = 0;
        while !exit.is_finished() {
            peak_kb = children(pid).filter_map(provider_peak_kb).fold(peak_kb, u32::max);
            thread::sleep(SAMPLING);
        }
        let wall = exit.join().map_err(|_| anyhow::anyhow!("cannot wait for Terraform"))??;
        let terraform_cpu = Duration::from(clock_getcpuclockid(pid)?.now()?).as_secs_f64();
        let status = terraform.wait()?;
        let cpu = cpu_of_descendants()? - cpu_before - terraform_cpu;
        Ok((
            status,
            Usage {
                wall: wall.as_secs_f64(),
                cpu,
                terraform_cpu,
                memory: f64::from(peak_kb) / 1024.0,
            },
        ))
    }

    /// Counts those that have been reaped.
    fn cpu_of_descendants() -> Result<f64> {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
        Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
    }

    fn children(pid: Pid) -> impl Iterator<Item = u32> {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).flat_map(
            |list| list.split_whitespace().filter_map(|it| it.parse().ok()).collect::<Vec<_>>(),
        )
    }

    /// Between fork and exec, a child has Terraform's name and memory.
    fn provider_peak_kb(pid: u32) -> Option<u32> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name| status.split_once(name)?.1.split_whitespace().next();
        field("Name:").filter(|name| name.starts_with("terraform-prov"))?;
        field("VmHWM:")?.parse().ok()
    }
}
