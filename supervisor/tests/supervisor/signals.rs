//! Signals and group stops do what they would without a supervisor.

use std::os::unix::process::ExitStatusExt;

use understudy_supervisor::Outcome;

use super::run::{HOUR, Run, prints, python, shell};

prints! {
    a_handler_ends_a_sleep_and_the_rest_of_it_is_told: "
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 99.75)
        left = words(0, 0)
        say(syscall(35, words(600, 0), left), left[0])
    " => "100 EINTR 500";
    a_timed_futex_is_not_restarted_after_a_handler_and_the_next_has_its_whole_timeout: "
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.alarm(100)
        word, timeout = words(0), words(600, 0)
        for _ in range(2):
            say(syscall(202, word, 0, 0, timeout, 0, 0))
    " => "100 EINTR\n700 ETIMEDOUT";
    an_ignored_signal_neither_ends_a_wait_nor_lengthens_it: "
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 70, 70)
        epoll = select.epoll()
        say(syscall(35, words(600, 0), 0))
        say(syscall(232, epoll.fileno(), words(0, 0), 1, 600_000))
        say(syscall(7, 0, 0, 600_000))
        say(syscall(202, words(0), 0, 0, words(600, 0)))
    " => "600 0\n1200 0\n1800 0\n2400 ETIMEDOUT";
    a_parent_sees_its_child_stop_and_go_on: "
        child = os.fork()
        if child == 0:
            time.sleep(600)
            say('child')
            os._exit(0)
        time.sleep(100)
        os.kill(child, signal.SIGSTOP)
        say(os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]))
        time.sleep(100)
        os.kill(child, signal.SIGCONT)
        say(os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
        os.wait()
    " => "100 True\n200 True\n600 child";
    a_trap_signal_reaches_its_handler: "
        signal.signal(signal.SIGTRAP, lambda *_: say('trap'))
        signal.raise_signal(signal.SIGTRAP)
    " => "0 trap";
}

#[test]
fn a_stopped_process_is_at_rest_and_stays_stopped() {
    let mut run = Run::new();
    let tree = run.spawn(python(
        "in_thread(lambda: (time.sleep(60), say('awake'))).join()",
    ));
    assert_eq!(run.rest(), Outcome::Rest);
    run.supervisor.signal(tree, libc::SIGSTOP);
    assert_eq!(run.advance_to(HOUR), Outcome::Rest);
    assert_eq!(run.output(), "");
    run.supervisor.signal(tree, libc::SIGCONT);
    assert_eq!(run.finish(tree), "3600 awake");
}

#[test]
fn death_by_a_signal_is_reported() {
    let mut run = Run::new();
    let tree = run.spawn(shell("exec sleep 3600"));
    assert_eq!(run.rest(), Outcome::Rest);
    run.supervisor.signal(tree, libc::SIGTERM);
    assert_eq!(run.rest(), Outcome::Exited(tree));
    assert_eq!(
        run.supervisor.exit_status(tree).unwrap().signal(),
        Some(libc::SIGTERM)
    );
}
