package app

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"
)

// problems gathers all that is wrong with the settings, so that one start reports it all.
type problems []error

func (p *problems) add(flag string, err error) {
	if err != nil {
		*p = append(*p, fmt.Errorf("--%s: %w", flag, err))
	}
}

func (p *problems) require(flag string, ok bool, format string, args ...any) {
	if !ok {
		p.add(flag, fmt.Errorf(format, args...))
	}
}

func atLeast[T ~int | ~int64 | ~float64](p *problems, flag string, value, least T) {
	p.require(flag, value >= least, "%v is too little: use %v or more", value, least)
}

func fraction(p *problems, flag string, value float64) {
	p.require(flag, value >= 0 && value <= 1, "%v is outside 0 to 1", value)
}

// Check reports every setting that cannot work.
func (c Config) Check() error {
	p := &problems{}
	_, port, err := net.SplitHostPort(c.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	p.require("listen", err == nil, "%q is not an address: write it as HOST:PORT, such as 127.0.0.1:8080", c.Listen)
	p.require("data", c.Data != "", "name a folder")
	p.require("secret-key", c.SecretKey == "" || len(c.SecretKey) >= 16, "use 16 or more random characters")
	atLeast(p, "build-workers", c.Runs.BuildWorkers, 1)
	atLeast(p, "measure-workers", c.Runs.MeasureWorkers, 1)
	atLeast(p, "compare-workers", c.Runs.CompareWorkers, 1)
	atLeast(p, "lease", c.Runs.Lease, time.Second)
	atLeast(p, "sweep-interval", c.Runs.SweepInterval, 10*time.Millisecond)
	c.Models.check(p)
	c.Uploads.check(p)
	c.Engines.check(p)
	c.Submissions.check(p)
	c.Measurements.check(p, c)
	c.Arena.check(p)
	c.HTTP.check(p)
	c.Cluster.check(p, c)
	c.KServe.check(p, c)
	return errors.Join(*p...)
}
