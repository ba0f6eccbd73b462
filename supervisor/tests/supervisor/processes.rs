//! Starting, following and ending processes.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, ErrorKind},
    process::{Command, Stdio},
    thread,
};

use understudy_supervisor::{Caveat, Outcome, SpawnError, Supervisor, Unavailable};

use super::run::{HOUR, Run, START, YEAR, output_of, prints, python, shell};

prints! {
    exec_from_a_thread_that_is_not_the_leader_is_followed: "
        in_thread(time.sleep, 50_000)
        in_thread(lambda: (time.sleep(600), os.execvp('sh', ['sh', '-c', 'sleep 600; date +%s'])))
        time.sleep(50_000)
    " => "2000001200";
    a_program_with_an_empty_or_a_huge_environment_gets_the_clock: "
        import shutil, subprocess
        for variables in ({}, {f'V{index}': 'x' for index in range(20_000)}):
            subprocess.run([shutil.which('date'), '+%s'], env=variables)
    " => "2000000000\n2000000000";
    an_alarm_outlasts_exec_and_is_not_inherited: "
        if os.fork() == 0:
            signal.alarm(600)
            os.execvp('sh', ['sh', '-c', '(sleep 700; date +%s) & exec sleep 5000'])
        say(os.WTERMSIG(os.wait()[1]))
        time.sleep(600)
    " => "600 14\n2000000700";
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_command_has_its_environment_folder_and_status() {
    let mut run = Run::new();
    let mut command = shell("echo $GREETING; ls; exit 7");
    command.env("GREETING", "hello");
    let tree = run.spawn(command);
    assert_eq!(run.rest(), Outcome::Exited(tree));
    assert_eq!(run.supervisor.exit_status(tree).unwrap().code(), Some(7));
    assert_eq!(run.output(), "hello\noutput");
    assert_eq!(run.rest(), Outcome::Rest);
}

#[test]
fn a_command_that_cannot_start_gives_its_own_error() {
    let mut run = Run::new();
    let mut without_folder = shell(":");
    without_folder.current_dir(run.folder.join("missing"));
    for command in [Command::new(run.folder.join("missing")), without_folder] {
        let error = run.supervisor.spawn(command).unwrap_err();
        assert!(
            matches!(&error, SpawnError::Command(cause) if cause.kind() == ErrorKind::NotFound),
            "{error}"
        );
    }
    let tree = run.spawn(shell("echo fine"));
    assert_eq!(run.finish(tree), "fine");
}

#[test]
fn killing_a_tree_ends_what_left_its_session_and_spares_other_trees() {
    let mut run = Run::new();
    let killed = run.spawn(shell(
        "(setsid sleep 50000 & echo $!); echo $$; exec sleep 50000",
    ));
    let spared = run.spawn(shell("sleep 7200"));
    assert_eq!(run.advance_to(HOUR), Outcome::Rest);
    assert_eq!(run.output().lines().filter(|pid| is_alive(pid)).count(), 2);
    run.supervisor.kill(killed);
    assert_eq!(run.output().lines().filter(|pid| is_alive(pid)).count(), 0);
    run.finish(spared);
    assert_eq!(run.clock.elapsed().as_secs(), 7200);
}

#[test]
fn a_tree_that_is_killed_while_it_forks_leaves_nothing() {
    let mut run = Run::new();
    for _ in 0..20 {
        let (reader, writer) = io::pipe().unwrap();
        let mut command = shell("while :; do sleep 50000 & echo; done");
        command.stdout(writer);
        let tree = run.supervisor.spawn(command).unwrap();
        let mut reader = BufReader::new(reader);
        reader.read_line(&mut String::new()).unwrap();
        run.supervisor.kill(tree);
        // The pipe ends only when nobody has it.
        io::read_to_string(reader).unwrap();
        assert_eq!(run.rest(), Outcome::Rest);
        assert_eq!(run.supervisor.next_deadline(), None);
    }
}

#[test]
fn a_clock_passes_to_the_next_supervisor_and_the_former_ones_processes_end() {
    let mut run = Run::new();
    run.spawn(shell("echo $$; exec sleep 50000"));
    assert_eq!(run.advance_to(HOUR), Outcome::Rest);
    let pid = run.output();
    run.supervisor = Supervisor::new(&run.clock).unwrap();
    assert!(!is_alive(&pid));
    let tree = run.spawn(shell("date +%s"));
    assert_eq!(run.finish(tree), format!("{pid}\n{}", START + 3600));
}

#[test]
fn supervisors_run_side_by_side_and_reap_no_other_child() {
    thread::scope(|scope| {
        for hours in 1..=4 {
            scope.spawn(move || {
                let mut ordinary = shell("exit 3").spawn().unwrap();
                let script = format!(
                    "for _ in 1 2 3 4 5 6; do sleep {}; done; date +%s",
                    hours * 600
                );
                assert_eq!(
                    output_of(shell(&script)),
                    (START + hours * 3600).to_string()
                );
                assert_eq!(ordinary.wait().unwrap().code(), Some(3));
            });
        }
    });
}

#[test]
fn a_program_that_hides_its_memory_is_followed_or_reported() {
    let mut run = Run::new();
    let tree = run.spawn(python(
        "libc.prctl(4, 0, 0, 0, 0); syscall(35, words(0, 10**7), 0)",
    ));
    run.spawn(shell("sleep 50000"));
    let outcome = run.rest();
    // Root can read it all the same.
    let is_followed = run
        .supervisor
        .next_deadline()
        .is_some_and(|deadline| deadline < HOUR);
    let is_reported = matches!(run.supervisor.caveats()[..], [Caveat::Unreadable(_)]);
    assert_ne!(is_followed, is_reported, "{outcome:?} {tree:?}");
}

const ROLE: &str = "UNDERSTUDY_SUPERVISOR_TEST_ROLE";

/// This test binary, made to run only the calling test, in its other role.
fn this_test_again() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([
            "--exact",
            thread::current().name().unwrap(),
            "--nocapture",
            "--test-threads=2",
        ])
        .env(ROLE, "inner");
    command
}

#[test]
fn no_tracee_outlives_a_supervisor_that_is_killed() {
    if env::var_os(ROLE).is_some() {
        let clock = understudy_supervisor::Clock::starting_at(std::time::UNIX_EPOCH).unwrap();
        let mut supervisor = Supervisor::new(&clock).unwrap();
        supervisor
            .spawn(shell(
                "trap '' HUP TERM; setsid tail -f /dev/null & echo started; exec tail -f /dev/null",
            ))
            .unwrap();
        loop {
            thread::park();
        }
    }
    let mut harness = this_test_again()
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(harness.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line == "started"));
    harness.kill().unwrap();
    harness.wait().unwrap();
    // The pipe ends only when nobody has it.
    assert_eq!(lines.count(), 0);
}

#[test]
fn under_another_tracer_the_error_names_it() {
    if env::var_os(ROLE).is_some() {
        let why = Supervisor::probe().unwrap_err();
        return assert!(matches!(why, Unavailable::Debugger { .. }), "{why}");
    }
    Supervisor::probe().unwrap();
    assert!(output_of(this_test_again()).contains("1 passed"));
}

#[test]
fn under_a_seccomp_profile_that_refuses_ptrace_the_error_says_so() {
    if env::var_os(ROLE).is_some() {
        let why = Supervisor::probe().unwrap_err();
        return assert!(
            matches!(why, Unavailable::Refused { what: "ptrace", .. }),
            "{why}"
        );
    }
    assert!(refusing(libc::SYS_ptrace).contains("1 passed"));
}

#[test]
fn without_pidfd_getfd_connections_are_followed_and_a_timerfd_is_reported() {
    if env::var_os(ROLE).is_some() {
        assert_eq!(output_of(python(super::network::SPLIT_WRITES)), "0");
        let mut run = Run::new();
        let tree = run.spawn(python(
            "syscall(286, syscall(283, 1, 0), 0, words(0, 0, 600, 0), 0)",
        ));
        assert_eq!(run.advance_to(YEAR), Outcome::Exited(tree));
        return assert_eq!(run.supervisor.caveats(), [Caveat::Timerfd]);
    }
    assert!(refusing(libc::SYS_pidfd_getfd).contains("1 passed"));
}

/// The output of the calling test in its other role, in a sandbox where one system call fails with
/// `EPERM`.
fn refusing(number: i64) -> String {
    let mut sandbox = python(
        "
        rules = [(0x20, 0, 0, 0), (0x15, 0, 1, int(sys.argv[1])), (6, 0, 0, 0x50001), (6, 0, 0, 0x7fff0000)]
        program = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))
        assert syscall(157, 38, 1, 0, 0, 0) == 0 and syscall(317, 1, 0, words(4, ctypes.addressof(program))) == 0
        os.execv(sys.argv[2], sys.argv[2:])
        ",
    );
    let test = this_test_again();
    sandbox
        .arg(number.to_string())
        .arg(test.get_program())
        .args(test.get_args())
        .env(ROLE, "inner");
    String::from_utf8(sandbox.stderr(Stdio::inherit()).output().unwrap().stdout).unwrap()
}
