$PortalInput = [IO.StreamReader]::new([Console]::OpenStandardInput(), [Text.Encoding]::ASCII, $false, 65536)
& ([scriptblock]::Create([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($PortalInput.ReadLine()))))
