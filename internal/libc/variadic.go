package libc

// fixedArguments counts the parameters that come before the dots.
var fixedArguments = map[string]int{
	"printf": 1, "fprintf": 2, "dprintf": 2, "sprintf": 2, "snprintf": 3, "asprintf": 2,
	"wprintf": 1, "fwprintf": 2, "swprintf": 3, "syslog": 2, "err": 2, "errx": 2, "warn": 1, "warnx": 1,
	"scanf": 1, "fscanf": 2, "sscanf": 2, "execl": 2, "execle": 2, "execlp": 2,
	"open": 2, "openat": 3, "fcntl": 2, "ioctl": 2, "sem_open": 2, "prctl": 1, "syscall": 1, "makecontext": 3,
}

// FixedArguments is how many parameters a variadic function declares, or 0 if it is not known as one.
func FixedArguments(name string) int { return fixedArguments[name] }
