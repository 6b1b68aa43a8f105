package chat

import "time"

func (s *Service) SetPluginTime(d time.Duration) { s.pluginTime = d }
