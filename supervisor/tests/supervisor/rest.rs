//! Rest comes when nothing runs, and not sooner. What never rests does not hold the caller.

use std::{
    io::{self, Read},
    thread,
    time::Duration,
};

use understudy_supervisor::Outcome;

use super::run::{HOUR, Run, prints, python, shell};

prints! {
    time_stands_still_while_a_token_goes_round_many_threads: "
        pipes = [os.pipe() for _ in range(81)]
        def relay(index):
            while True:
                os.write(pipes[index + 1][1], os.read(pipes[index][0], 1))
        for index in range(80):
            in_thread(relay, index)
        timeouts = 0
        for _ in range(100):
            os.write(pipes[0][1], b'x')
            timeouts += not select.select([pipes[80][0]], [], [], 600)[0]
            os.read(pipes[80][0], 1)
        print(timeouts)
    " => "0";
    time_stands_still_while_a_process_with_sleeping_threads_exits: "
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        timeouts = 0
        for _ in range(100):
            if os.fork() == 0:
                in_thread(time.sleep, 50_000), time.sleep(0.001), os._exit(0)
            timeouts += not signal.sigtimedwait([signal.SIGCHLD], 600)
            os.wait()
        print(timeouts)
    " => "0";
    a_spin_on_the_clock_ends: "
        end = time.monotonic() + 0.01
        while time.monotonic() < end: pass
        say('done')
    " => "0 done";
    a_spin_that_waits_for_a_sleeper_ends: "
        flag = __import__('mmap').mmap(-1, 1)
        if os.fork() == 0:
            time.sleep(0.01)
            flag[0] = 1
            os._exit(0)
        while not flag[0]: pass
        say('done')
    " => "0 done";
    a_process_whose_leader_has_ended_rests: "
        in_thread(lambda: (time.sleep(600), say('done'), os._exit(0)))
        syscall(60, 0)
    " => "600 done";
}

#[test]
fn an_endless_computation_gives_control_back() {
    let mut run = Run::new();
    run.spawn(shell("while :; do :; done"));
    assert_eq!(
        run.supervisor
            .advance_to(HOUR, Duration::ZERO, Duration::from_millis(20)),
        Outcome::Busy
    );
    assert!(run.clock.elapsed() < HOUR);
    run.supervisor.jump_to(HOUR);
    assert!(run.clock.elapsed() >= HOUR);
}

#[test]
fn another_thread_wakes_the_caller() {
    let mut run = Run::new();
    run.spawn(shell("while :; do :; done"));
    let waker = run.supervisor.waker();
    thread::spawn(move || waker.wake());
    assert_eq!(run.rest(), Outcome::Woken);
}

#[test]
fn a_wake_up_is_reported_once_and_before_the_clock_moves() {
    let mut run = Run::new();
    run.supervisor.waker().wake();
    assert_eq!(run.advance_to(HOUR), Outcome::Woken);
    assert_eq!(run.clock.elapsed(), Duration::ZERO);
    assert_eq!(run.advance_to(HOUR), Outcome::Rest);
    assert_eq!(run.clock.elapsed(), HOUR);
}

#[test]
fn a_full_output_pipe_is_not_rest() {
    let mut run = Run::new();
    let (mut reader, writer) = io::pipe().unwrap();
    let mut command = shell("exec head -c 1000000 /dev/zero");
    command.stdout(writer);
    let tree = run.supervisor.spawn(command).unwrap();
    reader.read_exact(&mut [0]).unwrap();
    assert_eq!(
        run.supervisor.run_until_rest(Duration::from_millis(100)),
        Outcome::Busy
    );
    assert_eq!(io::copy(&mut reader, &mut io::sink()).unwrap(), 999_999);
    assert_eq!(run.rest(), Outcome::Exited(tree));
}

#[test]
fn a_caller_that_blocks_on_a_sleeping_tree_can_let_time_pass() {
    let mut run = Run::new();
    let (reader, writer) = io::pipe().unwrap();
    let mut command = shell("sleep 0.02; echo awake");
    command.stdout(writer);
    run.supervisor.spawn(command).unwrap();
    assert_eq!(
        run.supervisor
            .on_real_time(|| io::read_to_string(reader).unwrap()),
        "awake\n"
    );
}

#[test]
fn a_named_pipe_is_outside_only_if_its_other_end_is() {
    let mut run = Run::new();
    let inside = run.spawn(shell(
        "mkfifo pipe; (sleep 3600; echo late) >pipe & cat pipe",
    ));
    assert_eq!(run.finish(inside), "late");

    let pipe = run.folder.join("pipe");
    let _writer = std::fs::File::options()
        .read(true)
        .write(true)
        .open(&pipe)
        .unwrap();
    run.spawn(python("os.read(os.open('pipe', os.O_RDONLY), 1)"));
    assert_eq!(
        run.rest(),
        Outcome::Outside(pipe.canonicalize().unwrap().display().to_string())
    );
}
