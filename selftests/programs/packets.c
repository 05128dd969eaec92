// SPDX-License-Identifier: GPL-2.0-or-later
/* packets COUNT: sends so many small datagrams to itself over loopback, and receives each. */
#include <err.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(address);
	char packet[64] = "";

	if (argc != 2)
		errx(2, "usage: packets COUNT");
	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) ||
	    bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size) ||
	    connect(fd, (struct sockaddr *)&address, size))
		err(1, "cannot set up loopback");

	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		if (send(fd, packet, sizeof(packet), 0) < 0 ||
		    recv(fd, packet, sizeof(packet), 0) < 0)
			err(1, "cannot pass a packet");
	}
	return 0;
}
