// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * loads SEED LOAD,... [ROUNDS FILE TEXT]: keeps the kernel busy for ever, with one of those loads
 * in each round. After so many rounds it writes the text to the file.
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define must(call)		checked(call, #call)

static char data[8192];

static int checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return (int)result;
}

static size_t up_to(size_t most)
{
	return 1 + random() % most;
}

static void send_and_receive(int to, int from, size_t size)
{
	must(write(to, data, size));
	while (size)
		size -= must(read(from, data, size));
}

static void set_up_files(void)
{
	char directory[] = "/tmp/loads-XXXXXX";

	if (!mkdtemp(directory) || chdir(directory))
		err(1, "%s", directory);
}

static void use_files(void)
{
	char name[16], other[16];
	struct stat status;
	DIR *directory;
	int fd;

	snprintf(name, sizeof(name), "file%zu", up_to(16));
	snprintf(other, sizeof(other), "file%zu", up_to(16));
	fd = must(open(name, O_RDWR | O_CREAT, 0600));
	must(pwrite(fd, data, up_to(sizeof(data)), up_to(20000)));
	must(pread(fd, data, up_to(sizeof(data)), 0));
	close(fd);
	must(stat(name, &status));

	switch (up_to(4)) {
	case 1:
		must(rename(name, other));
		break;
	case 2:
		must(unlink(name));
		break;
	case 3:
		must(truncate(name, up_to(status.st_size)));
		break;
	default:
		directory = opendir(".");
		if (!directory)
			err(1, "opendir");
		while (readdir(directory))
			;
		closedir(directory);
	}
}

static void read_proc(void)
{
	static const char * const names[] = {
		"/proc/self/stat", "/proc/self/maps", "/proc/loadavg", "/proc/self/statm",
		"/sys/devices/system/cpu/online",
	};
	int fd = must(open(names[up_to(ARRAY_SIZE(names)) - 1], O_RDONLY));

	must(read(fd, data, sizeof(data)));
	close(fd);
}

static void start_echo(int from, int to)
{
	struct pollfd readable = { from, POLLIN };

	if (must(fork()))
		return;
	for (;;) {
		must(poll(&readable, 1, -1));
		must(write(to, data, must(read(from, data, sizeof(data)))));
	}
}

static int there[2], back[2], pair[2];

static void set_up_pipes(void)
{
	must(pipe(there));
	must(pipe(back));
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	start_echo(there[0], back[1]);
	start_echo(pair[1], pair[1]);
}

static void use_pipes(void)
{
	if (up_to(3) == 1)
		send_and_receive(pair[0], pair[0], up_to(1000));
	else
		send_and_receive(there[1], back[0], up_to(1000));
}

/* A fork is as much work as many rounds of any other load. */
static void fork_at_times(void)
{
	size_t choice = up_to(16);
	pid_t child;

	if (choice > 2)
		return;
	child = must(fork());
	if (!child && choice == 1)
		must(execl("/bin/true", "true", NULL));
	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0));
}

static void fault_pages(void)
{
	size_t page = getpagesize(), size = up_to(6) * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_ANONYMOUS | (up_to(4) == 1 ? MAP_SHARED : MAP_PRIVATE), -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	for (size_t at = 0; at < size; at += page)
		memory[at] = 1;
	if (up_to(2) == 1)
		must(mprotect(memory, page, PROT_READ));
	must(munmap(memory, size));
}

static int datagrams, client, server, events;

static int connect_to_new(int from, int to, int type)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	must(bind(to, (struct sockaddr *)&address, size));
	must(getsockname(to, (struct sockaddr *)&address, &size));
	if (type == SOCK_STREAM)
		must(listen(to, 1));
	must(connect(from, (struct sockaddr *)&address, size));
	return type == SOCK_STREAM ? must(accept(to, NULL, NULL)) : to;
}

static void set_up_network(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct epoll_event readable = { EPOLLIN };

	datagrams = must(socket(AF_INET, SOCK_DGRAM, 0));
	must(ioctl(datagrams, SIOCSIFFLAGS, &loopback));
	connect_to_new(datagrams, datagrams, SOCK_DGRAM);
	client = must(socket(AF_INET, SOCK_STREAM, 0));
	server = connect_to_new(client, must(socket(AF_INET, SOCK_STREAM, 0)), SOCK_STREAM);
	events = must(epoll_create1(0));
	must(epoll_ctl(events, EPOLL_CTL_ADD, server, &readable));
}

static void use_network(void)
{
	struct epoll_event event;

	if (up_to(2) == 1) {
		send_and_receive(datagrams, datagrams, up_to(1400));
		return;
	}
	send_and_receive(client, server, up_to(4000));
	send_and_receive(server, client, up_to(100));
	must(epoll_wait(events, &event, 1, 0));
}

static sem_t may_hop;

static void *hop(void *unused)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	cpu_set_t set;

	for (;;) {
		sem_wait(&may_hop);
		CPU_ZERO(&set);
		CPU_SET((sched_getcpu() + 1) % cpus, &set);
		must(sched_setaffinity(0, sizeof(set), &set));
	}
	return NULL;
}

/* The thread has a real-time priority, so that it runs as soon as it is woken or arrives. */
static void set_up_migration(void)
{
	struct sched_param priority = { 1 };
	pthread_t thread;

	must(sem_init(&may_hop, 0, 0));
	if (pthread_create(&thread, NULL, hop, NULL) ||
	    pthread_setschedparam(thread, SCHED_FIFO, &priority))
		errx(1, "cannot start a real-time thread");
}

static void migrate(void)
{
	must(sem_post(&may_hop));
}

static void ignore(int number)
{
}

static void set_up_signals(void)
{
	signal(SIGUSR1, ignore);
	signal(SIGALRM, SIG_IGN);
}

static void use_signals(void)
{
	struct itimerval soon = { .it_value.tv_usec = (int)up_to(100) };

	must(setitimer(ITIMER_REAL, &soon, NULL));
	raise(SIGUSR1);
}

static const struct load {
	const char *name;
	void (*round)(void);
	void (*set_up)(void);
} loads[] = {
	{ "files", use_files, set_up_files },
	{ "proc", read_proc },
	{ "pipes", use_pipes, set_up_pipes },
	{ "forks", fork_at_times },
	{ "faults", fault_pages },
	{ "network", use_network, set_up_network },
	{ "migration", migrate, set_up_migration },
	{ "signals", use_signals, set_up_signals },
};

int main(int argc, char **argv)
{
	const struct load *chosen[ARRAY_SIZE(loads)];
	size_t count = 0;
	long rounds = 0;
	int fd = -1;

	if (argc != 3 && argc != 6)
		errx(2, "usage: loads SEED LOAD,... [ROUNDS FILE TEXT]");
	srandom(strtoul(argv[1], NULL, 10));
	if (argc == 6) {
		rounds = strtol(argv[3], NULL, 10);
		fd = must(open(argv[4], O_WRONLY));
	}
	for (const struct load *load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		if (!strstr(argv[2], load->name))
			continue;
		chosen[count++] = load;
		if (load->set_up)
			load->set_up();
	}
	if (!count)
		errx(2, "%s: no such load", argv[2]);

	for (long round = 1; ; round++) {
		chosen[up_to(count) - 1]->round();
		if (round == rounds)
			must(write(fd, argv[5], strlen(argv[5])));
	}
}
